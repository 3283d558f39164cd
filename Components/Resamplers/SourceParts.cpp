#include "Components/Resamplers/SourceParts.h"

#include <algorithm>
#include <limits>

#include "Common/Image/Gaps.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Filters/Conversion.h"
#include "Components/Filters/Convolution.h"
#include "Components/Pyramids/ImageStores.h"
#include "Components/Resamplers/WholeVoxels.h"

namespace warpix {

SourceParts::SourceParts(Backend& backend, const Warp& warp)
    : backend_(backend),
      source_(*warp.source),
      images_(warp.images),
      frameGeometry_(leadingAxesOf(source_.info().geometry, warp.grid.dimension)),
      reading_(landsOnVoxels(warp) ? math::CopiesNearest : readingOf(warp.settings)),
      settings_(warp.settings),
      workingType_(resultInfoOf(warp).pixelType) {
  if (copies()) {
    if (holds(source_.info().pixelType, settings_.defaultValue)) workingType_ = source_.info().pixelType;
    return;
  }
  workingType_ = interpolatedTypeFor(workingType_);
  halo_ = std::ssize(splinePrefilterTaps(reading_));
}

math::PixelFormat SourceParts::format() const {
  math::PixelFormat format{0, 0, static_cast<int>(bytesOf(workingType_)), isInteger(workingType_) ? 1 : 0,
                           0, 0};
  auto* bits = reinterpret_cast<std::byte*>(&format.defaultBits);
  for (int channel = 0; channel < (packsDefaults() ? source_.info().channels : 1); ++channel) {
    const double value = packsDefaults() ? settings_.defaultFor(channel) : settings_.defaultValue;
    bits = std::ranges::copy(onePixel(value, workingType_).bytes(), bits).out;
  }
  visitPixelType(workingType_, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 2) {
      format.low = std::numeric_limits<T>::min();
      format.high = std::numeric_limits<T>::max();
    }
  });
  return format;
}

SourceParts::Footprint SourceParts::footprintOf(const Region& part) const {
  const ImageInfo& info = source_.info();
  const size_t values = part.voxelCount() * info.channels, original = values * bytesOf(info.pixelType);
  const size_t stored = values * (copies() ? bytesOf(workingType_) : sizeof(float));
  const bool isShared = source_.isInMemory() && part == frameGeometry_.whole();
  const size_t onHost = (isShared ? 0 : original) + (info.channels > 1 ? original : 0);
  const bool goesAsItIs = copies() ? info.pixelType == workingType_ : isInteger(info.pixelType);
  // A device holds the pixels as they came beside the floats, and then the floats twice while it filters.
  if (backend_.queue() != nullptr)
    return {stored, copies() ? stored : 2 * std::max(stored, original), onHost + (goesAsItIs ? 0 : stored)};
  return {stored, stored, onHost};
}

const Volume* SourceParts::heldCopyOf(const Image& planes) const {
  return images_ != nullptr ? images_->originalOf(backend_, planes) : nullptr;
}

Image SourceParts::read(const Region& part, const Index& frame) {
  Region region = part;
  std::copy(frame.begin() + frameGeometry_.dimension, frame.end(),
            region.start.begin() + frameGeometry_.dimension);
  Image planes = channelsAsPlanes(source_.read(region).withGeometry(frameGeometry_.cropped(part)));
  if (copies()) return convertPixels(planes, workingType_);
  if (heldCopyOf(planes) != nullptr || !hasGaps(planes)) return planes;
  hasFilledGaps_ = true;
  return withGapsFilled(planes, frameGeometry_.dimension);
}

Buffer SourceParts::load(Image planes) const {
  if (const Volume* held = heldCopyOf(planes); held != nullptr && takesDevicePixels())
    return prepare(held->pixels);
  if (copies()) return backend_.share(planes.storage(), planes.bytes().size());
  Volume volume = shareImage(backend_, planes);
  // A device has its own copy already, and interpolation of order 1 changes nothing.
  const bool isReady = volume.pixelType == PixelType::Float32 && (backend_.queue() != nullptr || halo_ == 0);
  if (!isReady) volume = toFloatVolume(backend_, volume);
  planes = {};
  prefilter(backend_, volume, reading_, frameGeometry_.dimension);
  return volume.pixels;
}

bool SourceParts::takesDevicePixels() const {
  const ImageInfo& info = source_.info();
  return info.channels == 1 && info.geometry.dimension == frameGeometry_.dimension &&
         (copies() ? info.pixelType == workingType_ : info.pixelType != PixelType::Float64);
}

Buffer SourceParts::prepare(const Buffer& pixels) const {
  if (copies()) return pixels;
  return coefficientsOf(backend_, {frameGeometry_, pixels, source_.info().pixelType}, reading_).pixels;
}

}  // namespace warpix
