#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "Common/IO/Files.h"
#include "Common/Image/Image.h"

namespace warpix {

// Where and how a MetaImage, NIfTI or NRRD file keeps its pixels. Reading them here is faster than through
// ITK, needs no lock, and notices a file that is cut short.
struct StoredPixels {
  std::filesystem::path file{};
  std::optional<size_t> start = 0;  // in the file; without one, the pixels are its last bytes
  bool isCompressed = false;
  size_t inflatedStart = 0;
  bool isBigEndian = false;
  PixelType type = PixelType::UInt8;
  std::vector<int> planes{};  // where channels are stored as whole images: the place of each

  // NIfTI alone needs these.
  bool clearsNonFinite = false;
  bool holdsRasVectors = false;  // which are turned to LPS
  double slope = 1;
  double intercept = 0;

  bool isScaled() const { return slope != 1 || intercept != 0; }
};

// Throws if the file is too short to hold the pixels. It reads none.
void requireStoredPixels(const StoredPixels& stored, const ImageInfo& info);

Image readStoredPixels(const StoredPixels& stored, const ImageInfo& info);

// A region as stretches of equal length, each of which lies in one piece in the whole.
class Runs {
 public:
  Runs(const Region& region, const Index& wholeSize, size_t voxelBytes);

  int64_t count() const { return product(counts_); }
  size_t length() const { return length_; }
  size_t offset(int64_t run) const;

 private:
  Index counts_;
  Index strides_{};
  size_t first_ = 0;
  size_t length_;
};

// Stored pixels that are open for reading parts. Compressed ones are inflated into a temporary file.
class RawPixels {
 public:
  RawPixels(StoredPixels stored, const ImageInfo& info);
  Image read(const Region& region) const { return read(region, stored_); }
  Image read(const Region& region, const StoredPixels& stored) const;  // decoded another way

 private:
  Image readDecoded(const Region& region, const StoredPixels& stored) const;

  StoredPixels stored_;
  ImageInfo info_;
  InputFile file_;
  size_t start_ = 0;
};

}  // namespace warpix
