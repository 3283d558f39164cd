#pragma once

#include "Common/IO/Planes/Plane.h"
#include "Common/IO/Tiff/TiffFile.h"
#include "Common/IO/Tiff/TiffSamples.h"

namespace warpix {

// What one directory says of its picture. A chunk is a strip or a tile.
struct TiffPage {
  std::filesystem::path file;
  uint64_t offset = 0;  // of the directory
  PlaneFormat format{};
  SampleKind kind{};
  int64_t depth = 1;  // a page of SGI's may be a volume
  int64_t chunkWidth = 0, chunkHeight = 0, chunkDepth = 1;
  bool isTiled = false;
  bool isPlanar = false;  // each sample has chunks of its own
  bool isColour = false;
  bool isAuxiliary = false;  // marked as a reduced copy or a mask
  bool isFromLsm = false, isFromAperio = false;
  uint16_t photometric = 0, compression = 0;
  bool hasUnheededPredictor = false;
  std::string refusal{};  // why its pixels cannot be read, which does not matter in a thumbnail

  std::optional<uint64_t> rawStart{};  // where the values lie as they are, in one piece
  uint64_t dataEnd = 0;
  bool isSparse = false;
  std::vector<uint64_t> subdirectories{};

  int64_t byteCount() const { return format.width * format.height * depth * format.pixelBytes(); }
  // Whether libtiff's reader of colours has to convert it.
  bool needsConversion() const;
  bool isJpeg2000() const;
  bool isYCbCr() const;
  // Whether a chunk is left out. Aperio's scanners give it an offset all the same.
  bool isAbsent(uint64_t chunkOffset, uint64_t size) const {
    return size == 0 && (chunkOffset == 0 || isFromAperio);
  }
};

// What a file's first page says of the whole.
struct TiffHead {
  TiffDirectory directory;
  std::string description;
  std::optional<std::array<double, 2>> resolution;  // pixels per unit
  std::optional<double> millimetresPerUnit;         // if that is the inch or the centimetre
};

struct TiffPages {
  TiffHead head;
  std::vector<TiffPage> pages;
};

// Throws Error if the chain of pages is broken, or if any of their chunks lies outside the file.
TiffPages readTiffPages(const TiffFile& file);
TiffPage readSubpage(const TiffFile& file, uint64_t offset, const TiffPage& parent);

// One slice of a page that has no refusal, with all its samples or with one.
std::shared_ptr<const Plane> planeOf(const TiffPage& page, int64_t slice, std::optional<int> sample);

}  // namespace warpix
