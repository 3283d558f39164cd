#include <algorithm>
#include <cstring>

#include "Common/Base/Parallel.h"
#include "Common/IO/Compression.h"
#include "Common/IO/Planes/Plane.h"
#include "Common/IO/Tiff/TiffDescription.h"
#include "Common/IO/Tiff/TiffFile.h"
#include "Common/IO/Writers.h"

namespace warpix {
namespace {

// An image's pages, cut into strips and counted through.
class Strips {
 public:
  Strips(const Image& image, bool compress)
      : image_(image),
        samples_(samplesPerPageOf(image.info())),
        pixelBytes_(samples_ * static_cast<int64_t>(bytesOf(image.pixelType()))),
        rows_(std::min(ceilDiv(256 << 10, pixelBytes_ * width()), height())) {
    if (!compress) return;
    deflated_.resize(pageCount() * perPage());
    parallelFor(std::ssize(deflated_), 1, [&](int64_t begin, int64_t end) {
      std::vector<std::byte> buffer;
      for (int64_t strip = begin; strip < end; ++strip) {
        for (const auto& piece : zlibStream(plain(strip, buffer)))
          deflated_[strip].insert(deflated_[strip].end(), piece.begin(), piece.end());
      }
    });
  }

  int64_t rows() const { return rows_; }
  int64_t perPage() const { return ceilDiv(height(), rows_); }
  int64_t pageCount() const { return std::ssize(image_.bytes()) / (pixelBytes_ * width() * height()); }

  uint64_t byteCount() const {
    uint64_t count = deflated_.empty() ? image_.bytes().size() : 0;
    for (const auto& strip : deflated_) count += strip.size();
    return count;
  }

  Bytes stored(int64_t strip, std::vector<std::byte>& buffer) const {
    return deflated_.empty() ? plain(strip, buffer) : deflated_[strip];
  }

 private:
  int64_t width() const { return image_.geometry().size[0]; }
  int64_t height() const { return image_.geometry().size[1]; }

  Bytes plain(int64_t strip, std::vector<std::byte>& buffer) const {
    const int64_t channels = image_.info().channels / samples_, voxelBytes = channels * pixelBytes_;
    const int64_t page = strip / perPage(), top = strip % perPage() * rows_;
    const Rectangle area{0, top, width(), std::min(top + rows_, height())};
    const std::byte* first = &image_.bytes()[(page / channels * height() + top) * width() * voxelBytes +
                                             page % channels * pixelBytes_];
    const size_t size = area.height() * width() * pixelBytes_;
    if (channels == 1) return {first, size};
    buffer.resize(size);
    copyPixels({area, first, voxelBytes, voxelBytes * width()},
               {area, buffer.data(), pixelBytes_, pixelBytes_ * width()}, pixelBytes_);
    return buffer;
  }

  const Image& image_;
  int samples_;
  int64_t pixelBytes_, rows_;
  std::vector<std::vector<std::byte>> deflated_;
};

// ImageJ reads a stack's first directory only, and takes the other planes to follow without a gap. So all
// strips come first. libtiff puts everything at the file's end, and is told of two ends.
class TiffWriter final : public TiffClient {
 public:
  TiffWriter(const std::filesystem::path& path, uint64_t stripBytes, bool isBig)
      : file_(path),
        header_(isBig ? 16 : 8),
        stripsEnd_(header_.size()),
        tailStart_(stripsEnd_ + stripBytes) {
    file_.reserve(tailStart_);
    require(open(isBig ? "w8l" : "wl"));
  }

  void set(uint32_t tag, auto... values) { require(TIFFSetField(get(), tag, values...) != 0); }

  void addStrip(uint32_t number, Bytes bytes) {
    isInStrip_ = true;
    require(TIFFWriteRawStrip(get(), number, const_cast<std::byte*>(bytes.data()), std::ssize(bytes)) >= 0);
    isInStrip_ = false;
  }

  void endPage() { require(TIFFWriteDirectory(get()) != 0); }

  void close() {
    file_.write(0, header_);
    file_.write(tailStart_, tail_);
    file_.close();
  }

 private:
  void require(bool succeeded) const {
    if (const std::optional<std::string> fault = faultOf(succeeded))
      throw Error("{}. Use .mha or .nrrd.", *fault);
  }

  // The header and the directories stay in memory, where libtiff links them up.
  std::span<std::byte> held(uint64_t offset, size_t size) {
    if (offset < header_.size())
      return std::span(header_).subspan(offset).first(std::min(size, header_.size() - offset));
    tail_.resize(std::max(tail_.size(), offset - tailStart_ + size));
    return std::span(tail_).subspan(offset - tailStart_, size);
  }

  size_t read(uint64_t offset, std::span<std::byte> target) override {
    return std::ranges::copy(held(offset, target.size()), target.begin()).out - target.begin();
  }

  void write(uint64_t offset, Bytes bytes) override {
    if (!isInStrip_) return void(std::ranges::copy(bytes, held(offset, bytes.size()).begin()));
    file_.write(offset, bytes);
    stripsEnd_ = offset + bytes.size();
  }

  uint64_t end() const override { return isInStrip_ ? stripsEnd_ : tailStart_ + tail_.size(); }

  NewFile file_;
  std::vector<std::byte> header_, tail_;
  uint64_t stripsEnd_, tailStart_;
  bool isInStrip_ = false;
};

void describePage(const ImageInfo& info, const TiffDescription& description, TiffWriter& writer) {
  const int samples = samplesPerPageOf(info);
  writer.set(TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(info.geometry.size[0]));
  writer.set(TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(info.geometry.size[1]));
  writer.set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * bytesOf(info.pixelType)));
  writer.set(TIFFTAG_SAMPLEFORMAT, visitPixelType(info.pixelType, []<class T>(T) {
               if (std::is_floating_point_v<T>) return SAMPLEFORMAT_IEEEFP;
               return std::is_signed_v<T> ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
             }));
  writer.set(TIFFTAG_SAMPLESPERPIXEL, samples);
  writer.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  writer.set(TIFFTAG_PHOTOMETRIC, samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  constexpr uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
  if (samples == 2 || samples == 4) writer.set(TIFFTAG_EXTRASAMPLES, 1, &alpha);
  const auto [x, y] = description.resolution.value_or(std::array{1.0, 1.0});
  writer.set(TIFFTAG_XRESOLUTION, x);
  writer.set(TIFFTAG_YRESOLUTION, y);
  writer.set(TIFFTAG_RESOLUTIONUNIT, description.isPerCentimetre ? RESUNIT_CENTIMETER : RESUNIT_NONE);
}

}  // namespace

std::string writeTiff(const Image& image, const Draft& draft, const FileKind& kind, bool compress) {
  const ImageInfo& info = image.info();
  const TiffDescription description =
      kind.is("OME-TIFF") ? omeDescriptionOf(info) : imageJDescriptionOf(info);
  const Strips strips(image, compress);
  const uint64_t directoryBytes = description.text.size() + strips.pageCount() * (512 + 8 * strips.perPage());
  TiffWriter writer(draft.file(kind.ending), strips.byteCount(),
                    strips.byteCount() + directoryBytes > UINT32_MAX);
  writer.set(TIFFTAG_IMAGEDESCRIPTION, description.text.c_str());
  std::vector<std::byte> buffer;
  for (int64_t page = 0; page < strips.pageCount(); ++page) {
    describePage(info, description, writer);
    writer.set(TIFFTAG_COMPRESSION, compress ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
    writer.set(TIFFTAG_ROWSPERSTRIP, static_cast<uint32_t>(strips.rows()));
    for (int64_t strip = 0; strip < strips.perPage(); ++strip)
      writer.addStrip(strip, strips.stored(page * strips.perPage() + strip, buffer));
    writer.endPage();
  }
  writer.close();
  const Geometry& grid = info.geometry;
  return lostPartsOf(grid, {.dimension = grid.dimension, .size = grid.size, .spacing = grid.spacing});
}

}  // namespace warpix
