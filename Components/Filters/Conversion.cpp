#include "Components/Filters/Conversion.h"

#include <cmath>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Filters/Conversion.cl.h"
#include "Components/Filters/ConversionMath.h"
#include "Components/Filters/ConvertRun.h"
#include "Components/Filters/FilterProgram.h"

namespace warpix {
namespace {

void convertOnHost(const std::byte* input, PixelType type, float* output, int64_t count,
                   Fractions fractions) {
  visitPixelType(type, [&]<class T>(T) {
    parallelFor(count, 1 << 16, [=](int64_t begin, int64_t end) {
      withFastInstructions([=] {
        convertRun(reinterpret_cast<const T*>(input) + begin, output + begin, end - begin);
        if (fractions == Fractions::Keep || !std::is_floating_point_v<T>) return;
        if (fractions == Fractions::Drop) {
          for (int64_t i = begin; i < end; ++i) output[i] = std::trunc(output[i]);
        } else {
          for (int64_t i = begin; i < end; ++i) output[i] = math::wholePartAfterFilter(output[i]);
        }
      });
    });
  });
}

}  // namespace

Volume shareImage(Backend& backend, const Image& image) {
  const bool narrows = image.pixelType() == PixelType::Float64 && backend.queue() != nullptr;
  const Image shared = narrows ? convertPixels(image, PixelType::Float32) : image;
  return {shared.geometry(), backend.share(shared.storage(), shared.bytes().size()), shared.pixelType()};
}

Volume toFloatVolume(Backend& backend, const Volume& volume, Fractions fractions) {
  Volume result = Volume::allocate(backend, volume.geometry);
  const int64_t count = volume.geometry.voxelCount();
  if (kernels::ConvertToFloat kernel{backend, filterProgram()}) {
    kernel.set("input"_arg = volume.pixels, "output"_arg = result.pixels,
               "type"_arg = static_cast<int>(volume.pixelType),
               "dropsFractions"_arg = fractions == Fractions::Drop,
               "isFiltered"_arg = fractions == Fractions::DropAfterFilter, "count"_arg = count);
    kernel.launchItems(ceilDiv(count, 4), math::MaxWideGroup);  // a GPU starts groups slower than it copies
  } else {
    convertOnHost(volume.pixels.host<std::byte>(), volume.pixelType, result.pixels.host<float>(), count,
                  fractions);
  }
  return result;
}

Image downloadImage(Backend& backend, const Volume& volume) {
  Image image({volume.geometry, volume.pixelType});
  backend.read(volume.pixels, image.bytes());
  return image;
}

}  // namespace warpix
