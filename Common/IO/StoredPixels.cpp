#include "Common/IO/StoredPixels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "Common/Base/Parallel.h"
#include "Common/Base/TouchPages.h"
#include "Common/IO/Compression.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t grain = 1 << 18;

ImageInfo asStored(const StoredPixels& stored, ImageInfo info) {
  info.pixelType = stored.type;
  return info;
}

InputFile openRaw(const StoredPixels& stored, size_t bytes) {
  if (!stored.isCompressed) return InputFile(stored.file);
  return inflatedFile(InputFile(stored.file), stored.start.value_or(0), stored.inflatedStart, bytes);
}

// Short runs with short gaps between them are read in one call and then picked apart.
void readRuns(const InputFile& file, size_t start, const Runs& runs, std::byte* target) {
  constexpr size_t longestMergedStep = 4 << 10;
  constexpr size_t batchBytes = 256 << 10;
  const size_t length = runs.length();
  const auto readSome = [&](int64_t run, int64_t end) {
    std::vector<std::byte> batch;
    for (int64_t next = run; run < end; run = next) {
      const size_t first = runs.offset(run);
      size_t last = first;
      for (++next; next < end && runs.offset(next) - last <= longestMergedStep && last - first < batchBytes;
           ++next) {
        last = runs.offset(next);
      }
      if (last == first) {
        file.read(start + first, {target + run * length, length});
        continue;
      }
      batch.resize(last + length - first);
      file.read(start + first, batch);
      for (; run < next; ++run) std::memcpy(target + run * length, &batch[runs.offset(run) - first], length);
    }
  };
  parallelFor(runs.count(), static_cast<int64_t>(1 + batchBytes / length), readSome);
}

template <class T>
void forEachValue(const Image& image, auto change) {
  const auto values = image.values<T>();
  parallelFor(std::ssize(values), grain, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) change(values[at], at);
  });
}

void swapBytes(const Image& image) {
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    forEachValue<T>(image, [](T& value, int64_t) {
      uint64_t word = 0;
      std::memcpy(&word, &value, sizeof value);
      word = __builtin_bswap64(word) >> (64 - 8 * sizeof value);
      std::memcpy(&value, &word, sizeof value);
    });
  });
}

template <class T>
void clearNonFinite(const Image& image) {
  forEachValue<T>(image, [](T& value, int64_t) {
    if (!std::isfinite(value)) value = 0;
  });
}

template <class To>
Image scaled(const Image& image, const StoredPixels& stored, const ImageInfo& info) {
  Image result = info.pixelType == stored.type ? image : Image(info);
  visitPixelType(stored.type, [&]<class From>(From) {
    const From* values = image.values<From>().data();
    forEachValue<To>(result,
                     [values, slope = stored.slope, intercept = stored.intercept](To& to, int64_t at) {
                       to = static_cast<To>(static_cast<double>(values[at]) * slope + intercept);
                     });
  });
  return result;
}

Image planesAsChannels(const Image& image, std::span<const int> planes) {
  Image result(image.info());
  const int64_t voxels = image.geometry().voxelCount();
  const int64_t channels = image.info().channels;
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    const T* from = image.values<T>().data();
    T* to = result.values<T>().data();
    parallelFor(voxels, grain, [=](int64_t begin, int64_t end) {
      for (int64_t voxel = begin; voxel < end; ++voxel) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          to[voxel * channels + channel] = from[planes[channel] * voxels + voxel];
        }
      }
    });
  });
  return result;
}

template <class T>
void turnToLps(const Image& vectors) {
  forEachValue<T>(vectors, [channels = vectors.info().channels](T& value, int64_t at) {
    if (at % channels < 2) value = -value;
  });
}

Image decoded(Image image, const StoredPixels& stored, const ImageInfo& info) {
  if (stored.isBigEndian) swapBytes(image);
  if (stored.clearsNonFinite && stored.type == PixelType::Float32) clearNonFinite<float>(image);
  if (stored.clearsNonFinite && stored.type == PixelType::Float64) clearNonFinite<double>(image);
  if (stored.isScaled() || stored.type != info.pixelType)
    image = (info.pixelType == PixelType::Float32 ? scaled<float> : scaled<double>)(image, stored, info);
  if (!stored.planes.empty()) image = planesAsChannels(image, stored.planes);
  if (stored.holdsRasVectors)
    info.pixelType == PixelType::Float32 ? turnToLps<float>(image) : turnToLps<double>(image);
  return image;
}

}  // namespace

void requireStoredPixels(const StoredPixels& stored, const ImageInfo& info) {
  const size_t bytes = asStored(stored, info).byteCount();
  InputFile(stored.file)
      .requireRange(stored.start.value_or(0), stored.isCompressed ? bytes / bestDeflateRatio : bytes);
}

Image readStoredPixels(const StoredPixels& stored, const ImageInfo& info) {
  if (!stored.isCompressed) return RawPixels(stored, info).read(info.geometry.whole());
  requireStoredPixels(stored, info);  // before a damaged header can claim all memory
  const Image image(asStored(stored, info));
  const std::span<std::byte> bytes = image.bytes();
  size_t touched = 0;
  const auto take = [&](size_t at, Bytes piece) {
    // Fresh pages cost as much as inflating, which only one thread can do.
    if (at + piece.size() > touched) {
      touched = std::min(bytes.size(), at + piece.size() + (size_t{64} << 20));
      touchPages(bytes.subspan(at, touched - at));
    }
    std::memcpy(&bytes[at], piece.data(), piece.size());
  };
  inflatePieces(InputFile(stored.file), stored.start.value_or(0), stored.inflatedStart, bytes.size(), take);
  return decoded(image, stored, info);
}

Runs::Runs(const Region& region, const Index& wholeSize, size_t voxelBytes)
    : counts_(region.size), length_(voxelBytes) {
  auto stride = static_cast<int64_t>(voxelBytes);
  for (int axis = 0; axis < maxAxes; stride *= wholeSize[axis++]) {
    strides_[axis] = stride;
    first_ += region.start[axis] * stride;
    if (length_ != static_cast<size_t>(stride)) continue;
    length_ *= region.size[axis];
    counts_[axis] = 1;
  }
}

size_t Runs::offset(int64_t run) const {
  size_t offset = first_;
  for (int axis = 1; run > 0; run /= counts_[axis++]) offset += run % counts_[axis] * strides_[axis];
  return offset;
}

RawPixels::RawPixels(StoredPixels stored, const ImageInfo& info)
    : stored_(std::move(stored)), info_(info), file_(openRaw(stored_, asStored(stored_, info).byteCount())) {
  const size_t bytes = asStored(stored_, info).byteCount();
  if (!stored_.isCompressed) start_ = stored_.start.value_or(file_.size() - std::min(file_.size(), bytes));
  file_.requireRange(start_, bytes);  // before a damaged header can claim all memory
}

Image RawPixels::read(const Region& region, const StoredPixels& stored) const {
  if (stored.planes.empty() && stored.type == info_.pixelType) return readDecoded(region, stored);
  // Decoding makes a copy, which is to stay small.
  ImageInfo partInfo = info_;
  partInfo.geometry = info_.geometry.cropped(region);
  Image part(partInfo);
  forEachSmallPiece(partInfo, [&](const Region& piece) {
    paste(readDecoded(shifted(piece, region.start), stored), piece.start, part);
  });
  return part;
}

Image RawPixels::readDecoded(const Region& region, const StoredPixels& stored) const {
  ImageInfo partInfo = info_;
  partInfo.geometry = info_.geometry.cropped(region);
  const Image part(asStored(stored, partInfo));
  const size_t planes = std::max<size_t>(stored.planes.size(), 1);
  const size_t voxelBytes = bytesOf(stored.type) * info_.channels / planes;
  const Runs runs(region, info_.geometry.size, voxelBytes);
  for (size_t plane = 0; plane < planes; ++plane) {
    readRuns(file_, start_ + plane * voxelBytes * info_.geometry.voxelCount(), runs,
             &part.bytes()[plane * voxelBytes * region.voxelCount()]);
  }
  return decoded(part, stored, partInfo);
}

}  // namespace warpix
