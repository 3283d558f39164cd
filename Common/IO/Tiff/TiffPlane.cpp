// The pixels of a TIFF page.

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/Planes/ChunkCache.h"
#include "Common/IO/Tiff/Jpeg2000Chunk.h"
#include "Common/IO/Tiff/TiffPage.h"

namespace warpix {
namespace {

// Decodes the chunks of a page on one thread.
class ChunkDecoder {
 public:
  explicit ChunkDecoder(const TiffPage& page)
      : page_(page),
        file_(page.file),
        reader_(file_, file_.directoryAt(page.offset), TiffReader::Use::Pixels) {
    if (page.compression == COMPRESSION_JPEG && page.photometric == PHOTOMETRIC_YCBCR && !page.isPlanar)
      TIFFSetField(reader_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }

  // Null for a chunk that a sparse file leaves out. `rows` counts through the slices of a tile.
  DecodedBytes decode(uint32_t number, const Rectangle& area, int64_t rows) {
    const uint64_t offset = TIFFGetStrileOffset(reader_.get(), number);
    if (page_.isAbsent(offset, TIFFGetStrileByteCount(reader_.get(), number))) return nullptr;
    if (page_.needsConversion()) return converted(area);
    const int samples = page_.isPlanar ? 1 : page_.format.samples;
    if (page_.isJpeg2000()) return fromJpeg2000(number, area, samples);
    const int64_t length = page_.chunkWidth * samples, size = rows * page_.kind.rowBytes(length);
    auto decoded = std::make_unique_for_overwrite<std::byte[]>(size);
    if (page_.isFromLsm || page_.chunkDepth > 1) {
      // libtiff would stop after a tile's first slice. LSM counts a strip's bytes before compression, which
      // may also make them more.
      const uint64_t count = page_.isFromLsm ? 2 * size + 64 : TIFFGetStrileByteCount(reader_.get(), number);
      file_.bytes().requireRange(offset, 1);
      std::vector<std::byte> stored(std::min(count, file_.bytes().size() - offset));
      file_.readOnThisThread(offset, stored);
      reader_.require(TIFFReadFromUserBuffer(reader_.get(), number, stored.data(), std::ssize(stored),
                                             decoded.get(), size) != 0);
    } else {
      const auto read = page_.isTiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      reader_.require(read(reader_.get(), number, decoded.get(), size) == size);
    }
    decoded = widened(std::move(decoded), rows, length, page_.kind);
    if (page_.hasUnheededPredictor) addUpRows(decoded.get(), rows, length, samples, page_.format.type);
    return decoded;
  }

 private:
  // OpenJPEG runs in the module, which starts only for such files and takes the blow of a damaged one.
  DecodedBytes fromJpeg2000(uint32_t number, const Rectangle& area, int samples) const {
    const Jpeg2000Chunk chunk{page_.chunkWidth, page_.chunkHeight, area.width(),   area.height(),
                              samples,          page_.format.type, page_.isYCbCr()};
    std::string stored(TIFFGetStrileByteCount(reader_.get(), number), '\0');
    file_.readOnThisThread(TIFFGetStrileOffset(reader_.get(), number),
                           std::as_writable_bytes(std::span(stored)));
    auto decoded = std::make_unique_for_overwrite<std::byte[]>(chunk.byteCount());
    askModule({.task = ModuleTask::DecodeJpeg2000,
               .bytes = stored.size() + page_.chunkWidth * page_.chunkHeight * page_.format.pixelBytes(),
               .putArguments = [&](Channel& module) { module.put(chunk, stored); },
               .takeResults =
                   [&](Channel& module) {
                     module.read({decoded.get(), chunk.byteCount()});
                   }});
    return decoded;
  }

  // As RGB, in rows of a chunk's width.
  DecodedBytes converted(const Rectangle& area) {
    TIFFRGBAImage image{};
    std::array<char, 1024> problem{};
    if (TIFFRGBAImageBegin(&image, reader_.get(), 1, problem.data()) == 0) throw damagedFile(problem.data());
    const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> ending(&image, TIFFRGBAImageEnd);
    image.req_orientation = image.orientation;
    image.col_offset = static_cast<int>(area.left);
    image.row_offset = static_cast<int>(area.top);
    const auto colours = std::make_unique_for_overwrite<uint32_t[]>(area.width() * area.height());
    reader_.require(TIFFRGBAImageGet(&image, colours.get(), area.width(), area.height()) != 0);
    auto decoded = std::make_unique_for_overwrite<std::byte[]>(3 * page_.chunkWidth * area.height());
    copyPixels({area, reinterpret_cast<const std::byte*>(colours.get()), 4, 4 * area.width()},
               {area, decoded.get(), 3, 3 * page_.chunkWidth}, 3);
    return decoded;
  }

  const TiffPage& page_;
  TiffFile file_;
  TiffReader reader_;
};

void swapBytes(std::byte* values, int64_t size, size_t valueBytes) {
  const auto count = static_cast<tmsize_t>(size / valueBytes);
  if (valueBytes == 2) TIFFSwabArrayOfShort(reinterpret_cast<uint16_t*>(values), count);
  if (valueBytes == 4) TIFFSwabArrayOfLong(reinterpret_cast<uint32_t*>(values), count);
  if (valueBytes == 8) TIFFSwabArrayOfLong8(reinterpret_cast<uint64_t*>(values), count);
}

class TiffPlane final : public Plane {
 public:
  TiffPlane(const TiffPage& page, const PlaneFormat& own, int64_t slice, int firstSample)
      : Plane(page.file, own),
        page_(page),
        slice_(slice),
        firstSample_(firstSample),
        isSplit_(page.isPlanar && !page.needsConversion()),
        valueBytes_(static_cast<int64_t>(bytesOf(own.type))),
        storedBytes_(isSplit_ ? valueBytes_ : page.format.pixelBytes()) {}

  void read(const Window& window, ChunkCache& cache) const override {
    for (int sample = 0; sample < (isSplit_ ? format.samples : 1); ++sample) {
      Window target = window;
      target.first += sample * valueBytes_;
      const int layer = isSplit_ ? firstSample_ + sample : 0;
      if (page_.rawStart)
        readRows(layer, target);
      else
        readChunks(layer, target, cache);
    }
  }

  bool hasShortStrips() const override {
    return !page_.isTiled && !page_.rawStart &&
           page_.chunkHeight * format.width * storedBytes_ <= shortStripBytes;
  }

 private:
  void deliver(PixelView<const std::byte> stored, const Window& target) const {
    if (!isSplit_) stored.first += firstSample_ * valueBytes_;
    copyPixels(stored, target, isSplit_ ? valueBytes_ : format.pixelBytes());
  }

  // Uncompressed pixels need no libtiff, and so a huge strip is not read for a few of them.
  void readRows(int layer, const Window& target) const {
    const TiffFile source(file);
    const Rectangle& area = target.area;
    const int64_t rowBytes = format.width * storedBytes_, wanted = area.width() * storedBytes_;
    const uint64_t start = *page_.rawStart + (layer * page_.depth + slice_) * format.height * rowBytes;
    const bool isDirect = (isSplit_ || format.samples == page_.format.samples) &&
                          target.columnStep == storedBytes_ && target.rowStep == rowBytes &&
                          wanted == rowBytes;
    parallelFor(area.height(), ceilDiv(2 << 20, wanted), [&](int64_t begin, int64_t end) {
      std::vector<std::byte> buffer;
      const Rectangle share{area.left, area.top + begin, area.right, area.top + end};
      forEachReadOf(share, storedBytes_, rowBytes, [&](const Rectangle& rows, int64_t size) {
        if (!isDirect) buffer.resize(size);
        std::byte* bytes = isDirect ? target.at(area.left, rows.top) : buffer.data();
        source.bytes().read(start + rows.top * rowBytes + area.left * storedBytes_, std::span(bytes, size));
        if (source.byteOrder() != std::endian::native) swapBytes(bytes, size, valueBytes_);
        if (!isDirect) deliver({rows, bytes, storedBytes_, rowBytes}, target);
      });
    });
  }

  ChunkCache::Pixels ownSliceOf(DecodedBytes chunk) const {
    if (!chunk || page_.chunkDepth == 1) return chunk;
    const int64_t size = page_.chunkWidth * page_.chunkHeight * storedBytes_;
    auto slice = std::make_unique_for_overwrite<std::byte[]>(size);
    std::copy_n(chunk.get() + slice_ % page_.chunkDepth * size, size, slice.get());
    return slice;
  }

  void readChunks(int layer, const Window& target, ChunkCache& cache) const {
    const int64_t width = page_.chunkWidth, height = page_.chunkHeight, depth = page_.chunkDepth;
    const Rectangle reached{target.area.left / width, target.area.top / height,
                            ceilDiv(target.area.right, width), ceilDiv(target.area.bottom, height)};
    const int64_t across = ceilDiv(format.width, width), down = ceilDiv(format.height, height);
    const int64_t first = (layer * ceilDiv(page_.depth, depth) + slice_ / depth) * down * across;
    const int64_t rowBytes = width * storedBytes_;
    const int64_t grain = ceilDiv(256 << 10, rowBytes * height);
    parallelFor(reached.width() * reached.height(), grain, [&](int64_t begin, int64_t end) {
      std::optional<ChunkDecoder> decoder;
      for (int64_t at = begin; at < end; ++at) {
        const int64_t column = reached.left + at % reached.width(), row = reached.top + at / reached.width();
        const Rectangle area =
            Rectangle{column * width, row * height, (column + 1) * width, (row + 1) * height}.within(
                {0, 0, format.width, format.height});
        const ChunkCache::Chunk chunk{this,     first + row * across + column,        area, storedBytes_,
                                      rowBytes, page_.compression != COMPRESSION_NONE};
        const auto decode = [&] {
          if (!decoder) decoder.emplace(page_);
          return ownSliceOf(
              decoder->decode(chunk.number, area, page_.isTiled ? height * depth : area.height()));
        };
        cache.read(chunk, target.area, decode, [&](const auto& pixels) { deliver(pixels, target); });
      }
    });
  }

  TiffPage page_;
  int64_t slice_;
  int firstSample_;
  bool isSplit_;  // the samples are read one by one, each from its layer
  int64_t valueBytes_, storedBytes_;
};

}  // namespace

std::shared_ptr<const Plane> planeOf(const TiffPage& page, int64_t slice, std::optional<int> sample) {
  PlaneFormat format = page.format;
  if (sample) format.samples = 1;
  return std::make_shared<TiffPlane>(page, format, slice, sample.value_or(0));
}

}  // namespace warpix
