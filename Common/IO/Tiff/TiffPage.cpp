#include "Common/IO/Tiff/TiffPage.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/IO/Planes/Palettes.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

constexpr uint16_t aperioYCbCr = 33003, aperioRgb = 33005;  // JPEG 2000, as is the scheme between them

std::string nameOfCompression(uint16_t scheme) {
  static const std::map<uint16_t, std::string> others{
      {22610, "JPEG XR"}, {34933, "PNG"}, {34934, "JPEG XR"}, {50002, "JPEG XL"}, {52546, "JPEG XL"}};
  if (const auto other = others.find(scheme); other != others.end()) return other->second;
  const TIFFCodec* codec = TIFFFindCODEC(scheme);
  return codec != nullptr ? codec->name : fmt::format("scheme {}", scheme);
}

// How many bytes one stored byte gives at most, with room to spare.
double bestRatioOf(uint16_t compression) {
  switch (compression) {  // clang-format off
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: case COMPRESSION_LZW: case COMPRESSION_DEFLATE: case COMPRESSION_ADOBE_DEFLATE:
      return 4096;
    default: return 100'000;
  }  // clang-format on
}

// Pages mostly repeat the palette, and then share it.
std::shared_ptr<const Image> paletteOf(const TiffReader& reader, int bits, const TiffPage* earlier) {
  std::array<const uint16_t*, 3> maps{};
  if (bits > 16 || TIFFGetField(reader.get(), TIFFTAG_COLORMAP, maps.data(), &maps[1], &maps[2]) == 0)
    return nullptr;
  Image palette = emptyPalette(int64_t{1} << bits, PixelType::UInt16, 3);
  const std::span<uint16_t> values = palette.values<uint16_t>();
  for (size_t at = 0; at < values.size(); ++at) values[at] = maps[at % 3][at / 3];
  // Some writers give 8-bit colours.
  if (std::ranges::max(values) < 256) palette = convertPixels(palette, PixelType::UInt8);
  const std::shared_ptr<const Image> known = earlier != nullptr ? earlier->format.palette : nullptr;
  return known && std::ranges::equal(known->bytes(), palette.bytes()) ? known
                                                                      : std::make_shared<Image>(palette);
}

bool isColour(const TiffReader& reader, const TiffPage& page) {
  const int samples = page.format.samples;
  if (page.photometric == PHOTOMETRIC_RGB || page.photometric == PHOTOMETRIC_YCBCR)
    return samples == 3 || samples == 4;
  uint16_t count = 0;
  const uint16_t* extras = nullptr;
  TIFFGetField(reader.get(), TIFFTAG_EXTRASAMPLES, &count, &extras);
  return page.photometric == PHOTOMETRIC_MINISBLACK && samples == 2 && count == 1 &&
         extras[0] != EXTRASAMPLE_UNSPECIFIED;
}

void readEncoding(const TiffFile& file, const TiffDirectory& directory, TiffPage& page) try {
  page.format.type = page.kind.type();
  if (page.isJpeg2000()) {
    if (!isInteger(page.format.type) || page.kind.bits > 32 || page.chunkDepth > 1)
      throw Error("its JPEG 2000 holds no planes of integers. Export it with deflate or LZW.");
    if (page.isPlanar && page.isYCbCr())
      throw Error("its JPEG 2000 has YCbCr in separate planes. Export it as RGB.");
  } else if (TIFFIsCODECConfigured(page.compression) == 0 || page.compression == COMPRESSION_SGILOG ||
             page.compression == COMPRESSION_SGILOG24) {
    throw Error("its compression, {}, is not read. Export it with deflate, LZW or JPEG.",
                nameOfCompression(page.compression));
  }
  if (page.needsConversion() && (page.format.type != PixelType::UInt8 || page.format.samples != 3))
    throw Error("its YCbCr or old-style JPEG pixels are not 8-bit colours. Export it as RGB.");
  const auto entry = directory.entries.find(TIFFTAG_PREDICTOR);
  const uint64_t predictor = entry == directory.entries.end() ? 1 : file.numberAt(entry->second.place, 2);
  page.hasUnheededPredictor = predictor > PREDICTOR_NONE && page.compression == COMPRESSION_PACKBITS;
  if (predictor > PREDICTOR_FLOATINGPOINT ||
      (page.hasUnheededPredictor && (predictor != PREDICTOR_HORIZONTAL || !isInteger(page.format.type))))
    throw Error("its predictor, number {}, is not read. Export it without one.", predictor);
} catch (const Error& problem) {
  page.refusal = problem.what();
}

// So that a file that is cut short is refused before any work, and none makes a reader take undue memory.
void checkChunks(const TiffFile& file, const TiffDirectory& directory, const TiffReader& reader,
                 TiffPage& page) {
  const PlaneFormat& format = page.format;
  const int64_t rowBytes = page.kind.rowBytes(page.chunkWidth * (page.isPlanar ? 1 : format.samples));
  const int64_t down = ceilDiv(format.height, page.chunkHeight);
  const int64_t count = ceilDiv(format.width, page.chunkWidth) * down * ceilDiv(page.depth, page.chunkDepth) *
                        (page.isPlanar ? format.samples : 1);
  const bool isCompressed = page.compression != COMPRESSION_NONE;
  bool isInOnePiece = !isCompressed && !page.isTiled && !page.needsConversion() && page.kind.isPlain() &&
                      reader.field<uint16_t>(TIFFTAG_FILLORDER) != FILLORDER_LSB2MSB;
  const bool isVolumeInStrips = page.depth > 1 && !page.isTiled;  // of which libtiff knows only the first
  const int64_t known = isVolumeInStrips ? 1 : count;
  // libtiff fills a short list with zeros, which would pass for absent chunks.
  for (const uint16_t tag : {TIFFTAG_STRIPOFFSETS, TIFFTAG_TILEOFFSETS}) {
    const auto list = directory.entries.find(tag);
    if (list != directory.entries.end() && std::cmp_less(list->second.count, known))
      throw damagedFile("a page has too few strips or tiles");
  }
  uint64_t start = 0;
  for (int64_t number = 0; number < known; ++number) {
    int lacksOffset = 0, lacksSize = 0;
    const uint64_t offset = TIFFGetStrileOffsetWithErr(reader.get(), number, &lacksOffset);
    uint64_t size = TIFFGetStrileByteCountWithErr(reader.get(), number, &lacksSize);
    if (lacksOffset != 0 || lacksSize != 0)
      throw damagedFile("the list of a page's strips or tiles is missing");
    if (page.isAbsent(offset, size)) {
      page.isSparse = true;
      continue;
    }
    const int64_t rows = page.isTiled
                             ? page.chunkHeight * page.chunkDepth
                             : std::min(page.chunkHeight, format.height - number % down * page.chunkHeight);
    const auto needed = static_cast<uint64_t>(rows * rowBytes);
    // Chroma may be stored for only some of the pixels.
    const double ratio = bestRatioOf(page.compression) * (page.needsConversion() ? 3 : 1);
    constexpr uint64_t harmless = 16 << 20;
    if (offset == 0 || ((!isCompressed || needed > harmless) &&
                        static_cast<double>(needed) / ratio > static_cast<double>(size)))
      throw damagedFile(fmt::format("{} bytes cannot hold {}x{} pixels", size, page.chunkWidth, rows));
    if (!isCompressed) size = std::min(size, needed);
    if (isCompressed && page.isFromLsm) size = 1;  // its counts are those before compression
    file.bytes().requireRange(offset, size);
    if (number == 0) start = offset;
    isInOnePiece = isInOnePiece && (number == 0 || offset == page.dataEnd);
    page.dataEnd = std::max(page.dataEnd, offset + size);
  }
  if (isInOnePiece && !page.isSparse) {
    file.bytes().requireRange(start, page.byteCount());
    page.rawStart = start;
  } else if (isVolumeInStrips) {
    page.refusal = "a page of it is a volume in compressed strips. Export it with a page for each slice.";
  }
}

TiffPage pageOf(const TiffFile& file, const TiffDirectory& directory, const TiffReader& reader,
                const TiffPage* earlier) {
  const auto small = [&](uint32_t tag, uint16_t otherwise) {
    return reader.field<uint16_t>(tag).value_or(otherwise);
  };
  const auto large = [&](uint32_t tag, uint32_t otherwise) {
    return reader.field<uint32_t>(tag).value_or(otherwise);
  };
  TiffPage page{file.path(), directory.offset};
  PlaneFormat& format = page.format;
  format.width = large(TIFFTAG_IMAGEWIDTH, 0);
  format.height = large(TIFFTAG_IMAGELENGTH, 0);
  format.samples = small(TIFFTAG_SAMPLESPERPIXEL, 1);
  // Writers of stacks may orient only the first page.
  format.orientation.code =
      small(TIFFTAG_ORIENTATION, earlier != nullptr ? earlier->format.orientation.code : 1);
  page.kind = {small(TIFFTAG_BITSPERSAMPLE, 1), small(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)};
  page.depth = large(TIFFTAG_IMAGEDEPTH, 1);
  page.isTiled = TIFFIsTiled(reader.get()) != 0;
  page.chunkWidth = page.isTiled ? large(TIFFTAG_TILEWIDTH, 0) : format.width;
  page.chunkHeight = page.isTiled ? large(TIFFTAG_TILELENGTH, 0)
                                  : std::min<int64_t>(large(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), format.height);
  page.chunkDepth = page.isTiled ? large(TIFFTAG_TILEDEPTH, 1) : 1;
  double values = format.samples;
  for (const auto& [whole, chunk] : {std::pair(format.width, page.chunkWidth),
                                     {format.height, page.chunkHeight},
                                     {page.depth, page.chunkDepth}})
    values *= whole > 0 && chunk > 0 ? static_cast<double>(std::max(whole, chunk)) : 0;
  if (values < 1 || values > 0x1p46) throw damagedFile("a page has an impossible size");

  page.isPlanar = format.samples > 1 && small(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE;
  page.photometric = small(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  page.compression = small(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  page.isColour = isColour(reader, page);
  page.isAuxiliary = (large(TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  page.isFromLsm = directory.entries.contains(lsmInfoTag) || (earlier != nullptr && earlier->isFromLsm);
  page.isFromAperio = earlier != nullptr
                          ? earlier->isFromAperio
                          : std::string_view(reader.field<const char*>(TIFFTAG_IMAGEDESCRIPTION).value_or(""))
                                .starts_with("Aperio");
  if (page.photometric == PHOTOMETRIC_PALETTE && format.samples == 1 && page.kind.format == SAMPLEFORMAT_UINT)
    format.palette = paletteOf(reader, page.kind.bits, earlier);
  uint16_t count = 0;
  const uint64_t* offsets = nullptr;
  if (TIFFGetField(reader.get(), TIFFTAG_SUBIFD, &count, &offsets) != 0)
    page.subdirectories.assign(offsets, offsets + std::min<int>(count, 32));  // a pyramid has no more levels

  readEncoding(file, directory, page);
  if (page.refusal.empty()) checkChunks(file, directory, reader, page);
  return page;
}

TiffHead headOf(const TiffDirectory& directory, const TiffReader& reader) {
  TiffHead head{directory, reader.field<const char*>(TIFFTAG_IMAGEDESCRIPTION).value_or(""), {}, {}};
  const float x = reader.field<float>(TIFFTAG_XRESOLUTION).value_or(0);
  const float y = reader.field<float>(TIFFTAG_YRESOLUTION).value_or(0);
  if (x > 0 && y > 0 && std::isfinite(x * y)) head.resolution = {x, y};
  const std::optional<uint16_t> unit = reader.field<uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  if (unit == RESUNIT_INCH) head.millimetresPerUnit = 25.4;
  if (unit == RESUNIT_CENTIMETER) head.millimetresPerUnit = 10;
  return head;
}

}  // namespace

bool TiffPage::isJpeg2000() const {
  return (compression >= aperioYCbCr && compression <= aperioRgb) || compression == COMPRESSION_JP2000;
}

// Bio-Formats uses Aperio's number for any lossless JPEG 2000.
bool TiffPage::isYCbCr() const {
  return photometric == PHOTOMETRIC_YCBCR || (isFromAperio && compression == aperioYCbCr);
}

// The decoders of JPEG and JPEG 2000 convert interleaved YCbCr by themselves.
bool TiffPage::needsConversion() const {
  if (isJpeg2000()) return false;
  return (compression == COMPRESSION_OJPEG && format.samples > 1) ||
         (photometric == PHOTOMETRIC_YCBCR && format.samples > 1 &&
          (compression != COMPRESSION_JPEG || isPlanar));
}

TiffPages readTiffPages(const TiffFile& file) {
  TiffPages all;
  double bytes = 0, ratio = 10'000;
  file.forEachDirectory([&](const TiffDirectory& directory) {
    const TiffReader reader(file, directory);
    if (all.pages.empty()) all.head = headOf(directory, reader);
    all.pages.push_back(pageOf(file, directory, reader, all.pages.empty() ? nullptr : all.pages.data()));
    // Chunks may be absent or shared, so that each is sound and the whole is still too large.
    const TiffPage& page = all.pages.back();
    if (page.refusal.empty()) bytes += static_cast<double>(page.byteCount());
    ratio = std::max(ratio, page.isSparse ? 100'000 : bestRatioOf(page.compression));
    constexpr double harmless = 64 << 20;
    if (bytes > harmless && bytes / ratio > static_cast<double>(file.bytes().size()))
      throw damagedFile(
          fmt::format("{} bytes cannot hold pages of {}", file.bytes().size(), page.format.text()));
  });
  return all;
}

TiffPage readSubpage(const TiffFile& file, uint64_t offset, const TiffPage& parent) {
  const TiffDirectory directory = file.directoryAt(offset);
  return pageOf(file, directory, TiffReader(file, directory), &parent);
}

}  // namespace warpix
