// TIFF files from parts.

#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Common/IO/Compression.h"
#include "Common/IO/PartWriter.h"
#include "Common/IO/Planes/Plane.h"
#include "Common/IO/StoredPixels.h"
#include "Common/IO/Tiff/NewTiff.h"
#include "Common/IO/TileAssembler.h"
#include "Common/IO/Writers.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::vector<std::byte> deflated(Bytes bytes) {
  std::vector<std::byte> all;
  for (const auto& piece : zlibStream(bytes)) all.insert(all.end(), piece.begin(), piece.end());
  return all;
}

// Uncompressed chunks go straight to their places. Compressed ones wait in a nameless file until all sizes
// are known, so that the result does not depend on the order of the parts.
class TiffWriter final : public PartWriter, TileStore {
 public:
  TiffWriter(const ImageInfo& info, const fs::path& path, const FileKind& kind, const StreamOptions& options)
      : form_(info, kind, options.compresses),
        path_(path),
        ending_(kind.ending),
        draft_(path, ending_),
        file_(draft_.file(ending_)),
        waiting_(NewFile::temporaryIn(path.parent_path())),
        sizes_(form_.firstChunkOf(static_cast<int>(form_.levels().size()))),
        offsets_(sizes_.size()),
        assembler_(*this, form_.levels(), form_.chunkShape(), options.keepsLabels, path.parent_path()) {
    if (form_.isCompressed()) return;
    for (int64_t chunk = 0; chunk < std::ssize(sizes_); ++chunk) sizes_[chunk] = form_.bytesOfChunk(chunk);
    offsets_ = placeChunks();
  }

  Index tileShape() const override { return isRaw() ? PartWriter::tileShape() : form_.chunkShape(); }

  void write(const Image& part, const Index& start) override {
    if (!isRaw()) return assembler_.write(part, start);
    if (form_.channelPages() == 1) return writeRows(part, start, 0);
    forEachSmallPiece(part.info(), [&](const Region& piece) {
      const Image channels = crop(part, piece);
      for (int channel = 0; channel < form_.channelPages(); ++channel)
        writeRows(channelOf(channels, channel), shifted(piece, start).start, channel);
    });
  }

  std::string commit() override {
    assembler_.finish();
    if (form_.isCompressed()) gatherChunks();
    writeDirectories(form_, sizes_, file_);
    file_.close();
    draft_.publish(ending_, path_);
    const Geometry& grid = form_.info().geometry;
    return lostPartsOf(grid, {.dimension = grid.dimension, .size = grid.size, .spacing = grid.spacing});
  }

 private:
  // Uncompressed strips are one array, with the channels as its third axis.
  bool isRaw() const { return !form_.isTiled() && !form_.isCompressed(); }

  void writeRows(const Image& pixels, const Index& start, int channelPage) const {
    const auto withChannels = [](const Index& own, int64_t channel) {
      return Index{own[0], own[1], channel, own[2], own[3]};
    };
    const Runs runs({withChannels(start, channelPage), withChannels(pixels.geometry().size, 1)},
                    withChannels(form_.info().geometry.size, form_.channelPages()), form_.pixelBytes());
    for (int64_t run = 0; run < runs.count(); ++run)
      file_.write(offsets_[0] + runs.offset(run), pixels.bytes().subspan(run * runs.length(), runs.length()));
  }

  // Claims the room for the chunks, and gives the offset of each.
  std::vector<uint64_t> placeChunks() const {
    const uint64_t bytes = std::reduce(sizes_.begin(), sizes_.end()), start = form_.startOfChunks(bytes);
    file_.reserve(start + bytes);
    std::vector<uint64_t> offsets(sizes_.size());
    std::exclusive_scan(sizes_.begin(), sizes_.end(), offsets.begin(), start);
    return offsets;
  }

  template <class Byte>
  PixelView<Byte> viewOf(const Image& tile, int channelPage) const {
    const Index& size = tile.geometry().size;
    const int64_t step = form_.channelPages() * form_.pixelBytes();
    return {{0, 0, size[0], size[1]}, &tile.bytes()[channelPage * form_.pixelBytes()], step, step * size[0]};
  }

  template <class Byte>
  PixelView<Byte> viewOf(std::vector<std::byte>& chunk) const {
    const Index& shape = form_.chunkShape();
    return {{0, 0, shape[0], shape[1]}, chunk.data(), form_.pixelBytes(), form_.pixelBytes() * shape[0]};
  }

  void writeTile(int level, const Index& start, const Image& tile) override {
    for (int page = 0; page < form_.channelPages(); ++page) {
      const int64_t chunk = form_.chunkAt(level, start, page), size = form_.bytesOfChunk(chunk);
      const bool isAsStored = form_.channelPages() == 1 && std::ssize(tile.bytes()) == size;
      std::vector<std::byte> copy(isAsStored ? 0 : size);
      if (!isAsStored)
        copyPixels(viewOf<const std::byte>(tile, page), viewOf<std::byte>(copy), form_.pixelBytes());
      const Bytes plain = isAsStored ? Bytes(tile.bytes()) : copy;
      if (form_.isCompressed())
        setAside(chunk, deflated(plain));
      else
        file_.write(offsets_[chunk], plain);
    }
  }

  Image readTile(int level, const Region& region) override {
    ImageInfo info = form_.levels()[level].info;
    info.geometry = info.geometry.cropped(region);
    Image tile(info);
    for (int page = 0; page < form_.channelPages(); ++page) {
      std::vector<std::byte> plain = plainChunk(form_.chunkAt(level, region.start, page));
      copyPixels(viewOf<const std::byte>(plain), viewOf<std::byte>(tile, page), form_.pixelBytes());
    }
    return tile;
  }

  std::vector<std::byte> storedChunk(int64_t chunk) const {
    std::vector<std::byte> stored(sizes_[chunk]);
    (form_.isCompressed() ? waiting_ : file_).read(offsets_[chunk], stored);
    return stored;
  }

  std::vector<std::byte> plainChunk(int64_t chunk) const {
    std::vector<std::byte> stored = storedChunk(chunk);
    if (!form_.isCompressed()) return stored;
    std::vector<std::byte> plain(form_.bytesOfChunk(chunk));
    uLongf size = plain.size();
    if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size, reinterpret_cast<Bytef*>(stored.data()),
                   stored.size()) != Z_OK)
      throw writeProblem(EIO);
    return plain;
  }

  void setAside(int64_t chunk, Bytes stored) {
    sizes_[chunk] = stored.size();
    offsets_[chunk] = waitingEnd_.fetch_add(stored.size());
    waiting_.write(offsets_[chunk], stored);
  }

  void gatherChunks() {
    // Not every reader takes an absent chunk for zeros.
    for (int64_t chunk = 0; chunk < std::ssize(sizes_); ++chunk) {
      if (sizes_[chunk] == 0) setAside(chunk, deflated(std::vector<std::byte>(form_.bytesOfChunk(chunk))));
    }
    const std::vector<uint64_t> places = placeChunks();
    parallelFor(std::ssize(sizes_), 16, [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk) file_.write(places[chunk], storedChunk(chunk));
    });
  }

  TiffForm form_;
  fs::path path_;
  std::string_view ending_;
  Draft draft_;
  NewFile file_;
  NewFile waiting_;  // not in the draft, all of which is published: NFS gives such a file a name
  std::atomic<uint64_t> waitingEnd_ = 0;
  std::vector<uint64_t> sizes_, offsets_;  // of each chunk, where it lies now
  TileAssembler assembler_;
};

}  // namespace

std::unique_ptr<PartWriter> tiffWriterOf(const ImageInfo& info, const fs::path& path, const FileKind& kind,
                                         const StreamOptions& options) {
  return std::make_unique<TiffWriter>(info, path, kind, options);
}

}  // namespace warpix
