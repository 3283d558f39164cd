#include "Common/IO/Planes/Palettes.h"

#include <algorithm>
#include <cstring>

#include "Common/Base/Parallel.h"
#include "Common/Image/LabelMaps.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

int64_t lengthOf(const Image& table) { return table.geometry().size[0]; }

// Each stored value indexes a table, and gives its first channels.
class LookedUp final : public ImageSource {
 public:
  using Tables = std::function<const Image&(int level, int64_t plane)>;

  LookedUp(std::shared_ptr<const ImageSource> indices, Tables tables, int channels)
      : indices_(std::move(indices)), tables_(std::move(tables)), channels_(channels) {
    for (int level = 0; level < indices_->levelCount(); ++level) {
      const ImageInfo& stored = indices_->info(level);
      infos_.push_back(
          {stored.geometry, tables_(0, 0).pixelType(), stored.channels * channels, channels > 1});
    }
  }

  int levelCount() const override { return indices_->levelCount(); }
  const ImageInfo& info(int level) const override { return infos_.at(level); }

  Image read(const Region& region, int level) const override {
    const Image indices = indices_->read(region, level);
    ImageInfo info = infos_[level];
    info.geometry = indices.geometry();
    Image image(info);
    const int64_t rowLength = region.size[0] * indices.info().channels;
    const size_t bytes = channels_ * bytesOf(info.pixelType);
    parallelFor(region.voxelCount() / region.size[0], 64, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const Image table =
            convertPixels(tables_(level, planeNumberOf(region, row / region.size[1], infos_[level].geometry)),
                          info.pixelType);
        std::byte* target = &image.bytes()[row * rowLength * bytes];
        if (indices.pixelType() == PixelType::UInt8)
          lookUp(indices.values<uint8_t>().subspan(row * rowLength, rowLength), table, bytes, target);
        else
          lookUp(indices.values<uint16_t>().subspan(row * rowLength, rowLength), table, bytes, target);
      }
    });
    return image;
  }

 private:
  static void lookUp(auto indices, const Image& table, size_t bytes, std::byte* target) {
    const std::byte* entries = table.bytes().data();
    const size_t step = table.bytes().size() / lengthOf(table);
    for (const auto index : indices) {
      if (index >= lengthOf(table)) throw damagedFile("a pixel's colour is not in the palette");
      target = std::copy_n(entries + index * step, bytes, target);
    }
  }

  std::shared_ptr<const ImageSource> indices_;
  Tables tables_;
  int channels_;
  std::vector<ImageInfo> infos_;
};

// Whether `holds(index, red, green, blue)` for every colour.
bool allColours(const Image& palette, auto holds) {
  const Image wide = convertPixels(palette, PixelType::UInt16);
  for (int64_t index = 0; index < lengthOf(wide); ++index) {
    const uint16_t* colour = &wide.values<uint16_t>()[index * wide.info().channels];
    if (!holds(index, colour[0], colour[1], colour[2])) return false;
  }
  return true;
}

bool isGrey(const Image& palette) {
  return allColours(palette,
                    [](int64_t, int red, int green, int blue) { return red == green && red == blue; });
}

// TIFF's colours have 16 bits, so the palette that changes nothing has each index in the upper byte.
bool isPlainRamp(const Image& palette) {
  return lengthOf(palette) == 256 && isGrey(palette) &&
         allColours(palette, [](int64_t index, int red, int, int) { return red >> 8 == index; });
}

// Writers leave out the colours after the last that a plane uses.
bool agree(const Image& a, const Image& b) {
  return a.info().channels == b.info().channels &&
         std::memcmp(a.bytes().data(), b.bytes().data(), std::min(a.bytes().size(), b.bytes().size())) == 0;
}

std::shared_ptr<const ImageSource> calibrated(std::shared_ptr<const ImageSource> stored, Calibration line) {
  Image table = emptyPalette(int64_t{1} << 8 * bytesOf(stored->info(0).pixelType), PixelType::Float64, 1);
  for (double value = 0; double& entry : table.values<double>()) entry = line.offset + line.slope * value++;
  const bool isSigned = line.offset == -32768 && line.slope == 1;  // as ImageJ stores such pixels
  table = convertPixels(table, isSigned ? PixelType::Int16 : PixelType::Float32);
  return std::make_shared<LookedUp>(
      std::move(stored), [table](int, int64_t) -> const Image& { return table; }, 1);
}

}  // namespace

Image emptyPalette(int64_t count, PixelType type, int channels) {
  Image palette({{.dimension = 1, .size = {count, 1, 1, 1, 1}}, type, channels});
  std::ranges::fill(palette.bytes(), std::byte{});
  return palette;
}

std::shared_ptr<const ImageSource> meaningOf(std::shared_ptr<const ImageSource> stored,
                                             const PlaneStack& stack, const ReadOptions& options) {
  const bool hasPalette = stack.format().palette && stack.channelPlanes == 1;
  if (!hasPalette || options.labels.value_or(stack.paletteIsForDisplay))
    return stack.calibration ? calibrated(std::move(stored), *stack.calibration) : stored;

  const auto allPalettes = [&](auto holds) {
    return std::ranges::all_of(stack.levels[0],
                               [&](const auto& plane) { return holds(*plane->format.palette); });
  };
  const Image& first = *stack.format().palette;
  if (allPalettes(isPlainRamp)) return stored;
  const bool areGrey = allPalettes(isGrey);
  if (!options.labels && !areGrey && allPalettes([&](const Image& own) { return agree(own, first); }) &&
      isLabelMap(Source(stored, "the image"))) {
    return stored;
  }
  const bool haveAlpha = allPalettes([](const Image& own) { return own.info().channels == 4; });
  return std::make_shared<LookedUp>(
      std::move(stored),
      [levels = stack.levels](int level, int64_t plane) -> const Image& {
        return *levels[level][plane]->format.palette;
      },
      areGrey     ? 1
      : haveAlpha ? 4
                  : 3);
}

}  // namespace warpix
