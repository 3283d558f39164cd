// PNG files through libpng, for what ITK's reader cannot give: indices, and many planes at once.

#include <png.h>

#include <algorithm>
#include <cstring>

#include "Common/IO/Compression.h"
#include "Common/IO/Planes/ChunkCache.h"
#include "Common/IO/Planes/Palettes.h"
#include "Common/IO/StatedGeometry.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

class PngReader {
 public:
  // Reads up to the pixels.
  explicit PngReader(const fs::path& path) : file_(path) {
    png_.reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
    png_.info = png_create_info_struct(png_.reader);
    if (png_.info == nullptr) throw std::bad_alloc();
    guarded([&] {
      png_set_read_fn(png_.reader, this, take);
      png_set_user_limits(png_.reader, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_read_info(png_.reader, png_.info);
    });
    format_.width = png_get_image_width(png_.reader, png_.info);
    format_.height = png_get_image_height(png_.reader, png_.info);
    const size_t rowBytes = png_get_rowbytes(png_.reader, png_.info);
    if (rowBytes > file_.size() * bestDeflateRatio / format_.height) {
      throw damagedFile(
          fmt::format("{} bytes cannot hold {}x{} pixels", file_.size(), format_.width, format_.height));
    }
    const int bits = png_get_bit_depth(png_.reader, png_.info);
    format_.type = bits == 16 ? PixelType::UInt16 : PixelType::UInt8;
    if (png_get_color_type(png_.reader, png_.info) == PNG_COLOR_TYPE_PALETTE)
      format_.palette = std::make_shared<Image>(palette());
    else if (bits < 8)
      format_.palette = std::make_shared<Image>(greyRamp(bits));
    guarded([&] { askForWholeSamples(); });
    format_.samples = png_get_channels(png_.reader, png_.info);
  }

  const PlaneFormat& format() const { return format_; }

  // ITK takes the numbers in sCAL for mm, whatever unit that names. It writes 1 where it knows no size.
  void readScale(PlaneStack& stack) const {
    int unit = 0;
    double x = 1, y = 1;
    png_get_sCAL(png_.reader, png_.info, &unit, &x, &y);
    stack.itkSpacing = {x, y, 1};
    if (x == 1 && y == 1) return;
    const double millimetres = unit == PNG_SCALE_METER ? pngScaleUnitOf(file_, x) : 1;
    stack.voxelSize = {x * millimetres, y * millimetres};
    stack.voxelSize.hasUnit = unit == PNG_SCALE_METER;
  }

  void readPixels(std::byte* target) {
    const int64_t rowBytes = format_.width * format_.pixelBytes();
    guarded([&] {
      for (int64_t row = 0; row < passes_ * format_.height; ++row)
        png_read_row(png_.reader, reinterpret_cast<png_bytep>(target + row % format_.height * rowBytes),
                     nullptr);
      png_read_end(png_.reader, nullptr);
    });
  }

 private:
  struct Structs {
    ~Structs() { png_destroy_read_struct(&reader, &info, nullptr); }
    png_structp reader = nullptr;
    png_infop info = nullptr;
  };

  // libpng leaves `work` by longjmp, so that holds nothing with a destructor.
  void guarded(auto work) {
    if (setjmp(png_jmpbuf(png_.reader)) != 0) throw damagedFile(symptom_);  // NOLINT(*-setjmp-longjmp)
    work();
  }

  static void fail(png_structp png, const char* symptom) {
    static_cast<PngReader*>(png_get_error_ptr(png))->symptom_ = symptom;
    png_longjmp(png, 1);
  }

  static void take(png_structp png, png_bytep target, size_t size) {
    if (!static_cast<PngReader*>(png_get_io_ptr(png))->next(std::as_writable_bytes(std::span(target, size))))
      png_error(png, "it ends early");
  }

  bool next(std::span<std::byte> target) noexcept try {
    file_.read(std::exchange(position_, position_ + target.size()), target);
    return true;
  } catch (const std::exception&) {
    return false;
  }

  // Other values than indices come as ITK gives them, so that a plane reads the same alone and in a folder.
  void askForWholeSamples() {
    png_set_packing(png_.reader);
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png_.reader);
    if (!format_.palette) {
      png_color_8p significant = nullptr;
      if (png_get_sBIT(png_.reader, png_.info, &significant) != 0) png_set_shift(png_.reader, significant);
      if (png_get_valid(png_.reader, png_.info, PNG_INFO_tRNS) != 0) png_set_tRNS_to_alpha(png_.reader);
    }
    passes_ = png_set_interlace_handling(png_.reader);
    png_read_update_info(png_.reader, png_.info);
  }

  Image palette() const {
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int count = 0, alphaCount = 0;
    png_get_PLTE(png_.reader, png_.info, &colours, &count);
    png_get_tRNS(png_.reader, png_.info, &alphas, &alphaCount, nullptr);
    if (count == 0) throw damagedFile("its palette is empty");
    const int channels = alphaCount > 0 ? 4 : 3;
    Image table = emptyPalette(count, PixelType::UInt8, channels);
    uint8_t* target = table.values<uint8_t>().data();
    for (int index = 0; index < count; ++index) {
      const std::array<uint8_t, 4> colour{colours[index].red, colours[index].green, colours[index].blue,
                                          index < alphaCount ? alphas[index] : uint8_t{255}};
      target = std::copy_n(colour.begin(), channels, target);
    }
    return table;
  }

  // Few bits span black to white as well, but a label map's numbers are the stored ones.
  static Image greyRamp(int bits) {
    const int last = (1 << bits) - 1;
    Image table = emptyPalette(last + 1, PixelType::UInt8, 3);
    for (int at = 0; uint8_t & value : table.values<uint8_t>()) value = at++ / 3 * 255 / last;
    return table;
  }

  InputFile file_;
  size_t position_ = 0;
  std::string symptom_;
  Structs png_;
  PlaneFormat format_;
  int passes_ = 1;
};

class PngPlane final : public Plane {
 public:
  using Plane::Plane;

  void read(const Window& window, ChunkCache& cache) const override {
    const int64_t pixelBytes = format.pixelBytes();
    const ChunkCache::Chunk whole{
        this, 0, {0, 0, format.width, format.height}, pixelBytes, format.width * pixelBytes, true};
    const auto decode = [&] {
      PngReader reader(file);
      if (!reader.format().stacksWith(format)) throw damagedFile("it changed while it was read");
      auto decoded = std::make_unique_for_overwrite<std::byte[]>(whole.size());
      reader.readPixels(decoded.get());
      return ChunkCache::Pixels(std::move(decoded));
    };
    cache.read(whole, window.area, decode,
               [&](const auto& pixels) { copyPixels(pixels, window, pixelBytes); });
  }
};

}  // namespace

PlaneStack readPngStack(const fs::path& path) {
  const PngReader reader(path);
  PlaneStack stack{.levels = {{std::make_shared<PngPlane>(path, reader.format())}},
                   .isColour = reader.format().samples > 1};
  reader.readScale(stack);
  return stack;
}

}  // namespace warpix
