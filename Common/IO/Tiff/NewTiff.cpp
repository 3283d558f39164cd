#include "Common/IO/Tiff/NewTiff.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Common/IO/Tiff/TiffFile.h"
#include "Common/Image/PixelType.h"

namespace warpix {
namespace {

constexpr uint64_t bigHeaderBytes = 16;

// Viewers need tiles and levels for planes of this size, whatever the file's name.
bool isOme(const ImageInfo& info, const FileKind& kind) {
  constexpr int64_t largestFlatPlane = int64_t{8192} * 8192;
  const bool hasOmeType = bytesOf(info.pixelType) < 8 || !isInteger(info.pixelType);
  return kind.is("OME-TIFF") ||
         (hasOmeType && info.geometry.size[0] * info.geometry.size[1] > largestFlatPlane);
}

// ImageJ reads a stack's first directory only, and takes the other planes to follow without a gap. So all
// chunks come first. libtiff puts everything at the file's end, and is told of two ends.
class DirectoryWriter final : public TiffClient {
 public:
  DirectoryWriter(uint64_t chunksStart, uint64_t chunkBytes)
      : header_(chunksStart), tailStart_(chunksStart + chunkBytes) {
    require(open(chunksStart == bigHeaderBytes ? "w8l" : "wl"));
  }

  void set(uint32_t tag, auto... values) { require(TIFFSetField(get(), tag, values...) != 0); }

  // The chunk is in the file already, and so only the size of these bytes counts.
  void addChunk(uint32_t number, uint64_t offset, std::span<std::byte> bytes) {
    const auto add = TIFFIsTiled(get()) != 0 ? TIFFWriteRawTile : TIFFWriteRawStrip;
    chunkStart_ = offset;
    require(add(get(), number, bytes.data(), std::ssize(bytes)) >= 0);
    chunkStart_.reset();
  }

  void endPage() { require(TIFFWriteDirectory(get()) != 0); }

  void writeTo(const NewFile& file) const {
    file.write(0, header_);
    file.write(tailStart_, tail_);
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
    if (!chunkStart_) std::ranges::copy(bytes, held(offset, bytes.size()).begin());
  }

  uint64_t end() const override { return chunkStart_.value_or(tailStart_ + tail_.size()); }

  std::vector<std::byte> header_, tail_;
  uint64_t tailStart_;
  std::optional<uint64_t> chunkStart_;  // while one is added
};

void describePage(const TiffForm& form, int level, DirectoryWriter& writer) {
  const ImageInfo& info = form.levels()[level].info;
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
  const TiffDescription& description = form.description();
  const auto [x, y] = description.resolution.value_or(std::array{1.0, 1.0});
  writer.set(TIFFTAG_XRESOLUTION, std::ldexp(x, -level));
  writer.set(TIFFTAG_YRESOLUTION, std::ldexp(y, -level));
  writer.set(TIFFTAG_RESOLUTIONUNIT, description.isPerCentimetre ? RESUNIT_CENTIMETER : RESUNIT_NONE);
  writer.set(TIFFTAG_COMPRESSION, form.isCompressed() ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
  if (form.isTiled()) writer.set(TIFFTAG_TILEWIDTH, static_cast<uint32_t>(form.chunkShape()[0]));
  writer.set(form.isTiled() ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
             static_cast<uint32_t>(form.chunkShape()[1]));
  // libtiff makes the next directories the subdirectories of this one, and fills in their offsets.
  const std::vector<uint64_t> coarser(form.levels().size() - 1);
  if (level > 0)
    writer.set(TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
  else if (!coarser.empty())
    writer.set(TIFFTAG_SUBIFD, static_cast<int>(coarser.size()), coarser.data());
}

}  // namespace

TiffForm::TiffForm(const ImageInfo& info, const FileKind& kind, bool compresses)
    : levels_(isOme(info, kind) ? pyramidLevelsOf(info, false) : std::vector(1, PyramidLevel{info})),
      description_(isOme(info, kind) ? omeDescriptionOf(info) : imageJDescriptionOf(info)),
      isCompressed_(compresses) {
  const Index& size = info.geometry.size;
  if (isTiled()) {
    // Small planes would be mostly the padding of large tiles.
    const int64_t side = std::min(size[0], size[1]) > 4096 ? 512 : 256;
    for (const int axis : {0, 1})
      chunkShape_[axis] = std::min(side, roundUp(size[axis], 16));  // as TIFF demands
  } else {
    chunkShape_[0] = size[0];
    chunkShape_[1] = std::min(ceilDiv(256 << 10, pixelBytes() * size[0]), size[1]);
  }
}

int64_t TiffForm::pixelBytes() const {
  return samplesPerPageOf(info()) * static_cast<int64_t>(bytesOf(info().pixelType));
}

int64_t TiffForm::pageCount() const {
  return channelPages() * info().geometry.size[2] * info().geometry.size[3];
}

int64_t TiffForm::chunksPerPage(int level) const {
  const Index& size = levels_[level].info.geometry.size;
  return ceilDiv(size[0], chunkShape_[0]) * ceilDiv(size[1], chunkShape_[1]);
}

int64_t TiffForm::firstChunkOf(int level) const {
  int64_t count = 0;
  for (int finer = 0; finer < level; ++finer) count += pageCount() * chunksPerPage(finer);
  return count;
}

int64_t TiffForm::chunkAt(int level, const Index& voxel, int channelPage) const {
  const Index& size = levels_[level].info.geometry.size;
  const int64_t page = channelPage + channelPages() * (voxel[2] + size[2] * voxel[3]);
  return firstChunkOf(level) + page * chunksPerPage(level) +
         voxel[1] / chunkShape_[1] * ceilDiv(size[0], chunkShape_[0]) + voxel[0] / chunkShape_[0];
}

int64_t TiffForm::bytesOfChunk(int64_t chunk) const {
  const int64_t rowsLeft = info().geometry.size[1] - chunk % chunksPerPage(0) * chunkShape_[1];
  return pixelBytes() * chunkShape_[0] * (isTiled() ? chunkShape_[1] : std::min(chunkShape_[1], rowsLeft));
}

uint64_t TiffForm::startOfChunks(uint64_t bytes) const {
  const uint64_t directoryBytes = description_.text.size() + pageCount() * (512 + 8 * chunksPerPage(0));
  return isTiled() || bytes + directoryBytes > UINT32_MAX ? bigHeaderBytes : 8;
}

void writeDirectories(const TiffForm& form, const std::vector<uint64_t>& sizes, const NewFile& file) {
  std::vector<uint64_t> offsets(sizes.size() + 1);
  std::inclusive_scan(sizes.begin(), sizes.end(), offsets.begin() + 1);
  const uint64_t start = form.startOfChunks(offsets.back());
  DirectoryWriter writer(start, offsets.back());
  std::vector<std::byte> anyBytes(std::ranges::max(sizes));
  writer.set(TIFFTAG_IMAGEDESCRIPTION, form.description().text.c_str());
  for (int64_t page = 0; page < form.pageCount(); ++page) {
    for (int level = 0; level < std::ssize(form.levels()); ++level) {
      describePage(form, level, writer);
      const int64_t count = form.chunksPerPage(level), first = form.firstChunkOf(level) + page * count;
      for (int64_t chunk = 0; chunk < count; ++chunk)
        writer.addChunk(chunk, start + offsets[first + chunk],
                        std::span(anyBytes).first(sizes[first + chunk]));
      writer.endPage();
    }
  }
  writer.writeTo(file);
}

}  // namespace warpix
