// Zeiss LSM: a page holds a plane's channels, and the structure CZ_LSMINFO says the rest.

#include <cmath>

#include "Common/Base/ByteOrder.h"
#include "Common/IO/Tiff/TiffLayout.h"

namespace warpix {
namespace {

// Offsets in the structure.
constexpr size_t sizeYAt = 12, sizeZAt = 16, framesAt = 24, thumbnailYAt = 36, voxelSizeAt = 40,
                 originAt = 64, intervalAt = 112, knownLength = 120;
constexpr uint64_t lengthInItk = 512;

}  // namespace

std::optional<TiffLayout> lsmLayoutOf(const TiffContent& content) {
  const auto entry = content.head.directory.entries.find(lsmInfoTag);
  if (entry == content.head.directory.entries.end()) return std::nullopt;
  const TiffFile& file = content.file;
  if (file.bytes().size() > UINT32_MAX && !file.isBig())
    throw Error("LSM files above 4 GB are not read. Export it as OME-TIFF.");
  const uint64_t start = file.offsetAt(entry->second.place);
  file.bytes().requireRange(start, knownLength);
  const std::string info = file.bytes().text(start, knownLength);
  const auto countAt = [&](size_t at) -> int64_t {
    return std::max(valueAt<int32_t>(&info[at], std::endian::little), 1);
  };
  const auto stepAt = [&](size_t at, double unit) {
    const auto step = valueAt<double>(&info[at], std::endian::little);
    return std::isnormal(step) ? std::optional(std::abs(step) * unit) : std::nullopt;
  };

  TiffLayout layout = plainLayoutOf(content);
  layout.reductions.clear();  // thumbnails, in the colours of the screen
  if (countAt(sizeYAt) != layout.pages[0].format.height)
    throw Error("it is a scan of a line or an x-z plane. Export it as OME-TIFF.");
  const int64_t slices = countAt(sizeZAt), frames = countAt(framesAt);
  if (slices * frames > std::ssize(layout.pages)) {
    if (!findPlanes(layout, static_cast<double>(slices * frames), content)) return layout;
  } else if (slices * frames < std::ssize(layout.pages)) {
    layout.pages.resize(slices * frames);
    layout.stack.warnings.emplace_back("it holds several positions, of which the first is read.");
  }
  layout.axes = {{PageAxis::Role::Slice, slices}, {PageAxis::Role::Frame, frames}};

  // ITK writes millimetres where Zeiss has metres. It announces thumbnails, writes none, and fills in no
  // more.
  const bool isFromItk = countAt(thumbnailYAt) == 128 && layout.pages.size() == content.pages.size() &&
                         info.find_first_not_of('\0', originAt) == std::string::npos;
  PlaneStack& stack = layout.stack;
  const double unit = isFromItk ? 1 : 1000;
  stack.voxelSize = {.x = stepAt(voxelSizeAt, unit),
                     .y = stepAt(voxelSizeAt + 8, unit),
                     .z = stepAt(voxelSizeAt + 16, unit),
                     .seconds = stepAt(intervalAt, 1)};
  if (stack.voxelSize.seconds) stack.voxelSize.secondsPerUnit = 1;
  if (entry->second.count == lengthInItk) {
    for (int axis = 0; axis < 3; ++axis)
      stack.itkSpacing[axis] = stepAt(voxelSizeAt + 8 * axis, 1).value_or(1);
  }
  stack.isColour = stack.isColour && isFromItk;
  stack.paletteIsForDisplay = true;
  return layout;
}

}  // namespace warpix
