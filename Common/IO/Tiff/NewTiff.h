#pragma once

// The form of a TIFF file that is being written, and its directories.

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/Levels.h"
#include "Common/IO/Tiff/TiffDescription.h"

namespace warpix {

// An image's pages, cut into chunks: strips, or tiles if it has levels. The chunks are counted through by
// level, page, row and column, and lie in the file in that order.
class TiffForm {
 public:
  TiffForm(const ImageInfo& info, const FileKind& kind, bool compresses);

  const ImageInfo& info() const { return levels_[0].info; }
  const std::vector<PyramidLevel>& levels() const { return levels_; }
  const TiffDescription& description() const { return description_; }
  bool isTiled() const { return levels_.size() > 1; }
  bool isCompressed() const { return isCompressed_; }
  const Index& chunkShape() const { return chunkShape_; }

  int64_t pixelBytes() const;  // in one page
  int channelPages() const { return info().channels / samplesPerPageOf(info()); }
  int64_t pageCount() const;
  int64_t chunksPerPage(int level) const;
  int64_t firstChunkOf(int level) const;  // the level after the last gives the count
  int64_t chunkAt(int level, const Index& voxel, int channelPage) const;
  // Uncompressed. A tile has its full size at the image's end too, and a strip has not.
  int64_t bytesOfChunk(int64_t chunk) const;

  // Where chunks of so many bytes begin, which is after the header of TIFF or of BigTIFF.
  uint64_t startOfChunks(uint64_t bytes) const;

 private:
  std::vector<PyramidLevel> levels_;
  TiffDescription description_;
  bool isCompressed_;
  Index chunkShape_{1, 1, 1, 1, 1};
};

// Writes the header, and the directories behind the chunks. These have the given sizes, and no gaps.
void writeDirectories(const TiffForm& form, const std::vector<uint64_t>& sizes, const NewFile& file);

}  // namespace warpix
