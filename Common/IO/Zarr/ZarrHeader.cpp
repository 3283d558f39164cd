// An OME-Zarr's axes and levels as grids in mm and seconds.

#include <algorithm>
#include <cmath>

#include "Common/Base/Words.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/Soundness.h"
#include "Common/IO/Units.h"
#include "Common/IO/Zarr/ChunkedSource.h"
#include "Common/IO/Zarr/Multiscales.h"
#include "Common/IO/Zarr/ServedArray.h"
#include "Common/IO/ZarrFolders.h"

namespace warpix {
namespace {

using Level = Multiscales::Level;

bool isTime(const Multiscales::Axis& axis) {
  const std::string name = lowerCase(axis.name);
  return axis.type == "time" || (axis.type.empty() && (name == "t" || name == "time"));
}

// 0 for x, 1 for y, 2 for z, and beyond for any other name.
size_t letterOf(const Multiscales::Axis& axis) {
  return axis.name.size() == 1 ? std::string_view("xyz").find(lowerCase(axis.name)) : std::string_view::npos;
}

// The axes are x, y, z and time, as in a TIFF, and the last two are left out if they have the length 1.
ArrayLayout layoutOf(const std::vector<Multiscales::Axis>& axes, const std::vector<int64_t>& shape) {
  ArrayLayout layout{.rank = static_cast<int>(axes.size())};
  std::vector<int> times, others;
  for (int at = layout.rank - 1; at >= 0; --at) {
    if (axes[at].type == "space" || (axes[at].type.empty() && letterOf(axes[at]) < 3))
      layout.axes.push_back(at);
    else if (shape[at] != 1)
      (isTime(axes[at]) ? times : others).push_back(at);
  }
  const auto letter = [&](int at) { return letterOf(axes[at]); };
  if (std::ranges::all_of(layout.axes, [&](int at) { return letter(at) < 3; }))
    std::ranges::sort(layout.axes, {}, letter);
  if (layout.axes.size() < 2 || layout.axes.size() > 3 || times.size() > 1 || others.size() > 1) {
    throw Error(
        "its axes make no image. Export it with two or three of space, and at most one each of time and "
        "channels.");
  }
  if (layout.axes.size() == 3 && shape[layout.axes[2]] == 1) layout.axes.pop_back();
  if (!times.empty()) layout.axes.push_back(times[0]);
  if (!others.empty()) layout.channels = others[0];
  return layout;
}

// Millimetres or seconds for each of the file's numbers, along the image's axes. Fills in the tags.
PerAxis unitsOf(const Multiscales& image, const ArrayLayout& layout, ImageHeader& header) {
  PerAxis units{1, 1, 1, 1, 1};
  GridTags& tags = header.tags;
  tags.statesVoxelSize = false;
  for (int axis = 0; axis < std::ssize(layout.axes); ++axis) {
    const int dimension = layout.axes[axis];
    const Multiscales::Axis& own = image.axes[dimension];
    const std::optional<double> unit = isTime(own) ? secondsPer(own.unit) : millimetresPer(own.unit);
    if (!unit && !own.unit.empty() && !own.unit.starts_with("pixel")) {
      header.warnings.push_back(fmt::format("the unit {} of its axis {} is unknown, and is passed over.",
                                            quotedWord(own.unit), quotedWord(own.name)));
    }
    units[axis] = unit.value_or(isTime(own) ? 1 : units[0]);
    if (isTime(own))
      tags.time = {axis, unit};
    else if (unit || image.levels[0].scale[dimension] != 1)
      tags.statesVoxelSize = true;
  }
  return units;
}

Geometry gridOf(const Level& level, const ArrayLayout& layout, const PerAxis& units) {
  Geometry grid{.dimension = static_cast<int>(layout.axes.size()),
                .size = layout.alongAxes(level.array.shape)};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double scale = level.scale[layout.axes[axis]];
    grid.spacing[axis] = std::abs(scale) * units[axis];
    grid.direction[axis][axis] = scale < 0 ? -1 : 1;
    grid.origin[axis] = level.translation[layout.axes[axis]] * units[axis];
  }
  return grid;
}

// Nothing for a level that is not a smaller copy of the whole.
std::optional<Geometry> placeOf(const Level& level, const Multiscales& image, const ArrayLayout& layout,
                                const PerAxis& units) {
  const Level& first = image.levels[0];
  const Geometry full = gridOf(first, layout, units);
  Geometry grid = gridOf(level, layout, units);
  if (level.array.type != first.array.type || std::ranges::min(level.array.shape) < 1) return std::nullopt;
  if (layout.channels >= 0 && level.array.shape[layout.channels] != first.array.shape[layout.channels])
    return std::nullopt;
  if (!image.statesScales) grid = levelOver(full, grid.size);
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double factor = grid.spacing[axis] / full.spacing[axis];
    const double due = static_cast<double>(full.size[axis]) / factor;
    const bool coversAll = std::abs(due - static_cast<double>(grid.size[axis])) <= 1;
    if (!coversAll || grid.size[axis] > full.size[axis] || grid.direction != full.direction)
      return std::nullopt;
    // Most writers that state no offsets take means all the same.
    if (!image.statesOffsets) {
      grid.origin[axis] =
          full.origin[axis] + full.direction[axis][axis] * (grid.spacing[axis] - full.spacing[axis]) / 2;
    }
  }
  return grid;
}

ChunkedLevel servedLevel(const Level& level, const ArrayLayout& layout, const ImageInfo& info) {
  return {info, layout.alongAxes(level.array.chunk),
          [array = ServedArray(level.folder, level.array.spec, layout)](
              const Index& start, const Image& target) { array.read(start, target); }};
}

}  // namespace

ImageHeader readZarrHeader(const std::filesystem::path& folder) {
  const Multiscales image = readMultiscales(folder);
  const Level& first = image.levels[0];
  const ArrayLayout layout = layoutOf(image.axes, first.array.shape);
  ImageHeader header{.info = {}, .warnings = image.warnings};
  const PerAxis units = unitsOf(image, layout, header);
  const int64_t channels = layout.channels < 0 ? 1 : first.array.shape[layout.channels];
  if (channels > UINT16_MAX) throw Error("it has {} channels. Check the names of its axes.", channels);
  ImageInfo& info = header.info;
  info = {gridOf(first, layout, units), first.array.type, static_cast<int>(channels),
          image.isColour && first.array.type == PixelType::UInt8 && (channels == 3 || channels == 4)};
  requireSoundHeader(info);
  header.tags.statesAxes =
      info.geometry.origin != PerAxis{} || info.geometry.direction != Geometry().direction;
  header.tags.itk = gridOf(first, layout, {1, 1, 1, 1, 1});

  std::vector<ChunkedLevel> levels{servedLevel(first, layout, info)};
  for (const Level& level : std::span(image.levels).subspan(1)) {
    if (const std::optional<Geometry> grid = placeOf(level, image, layout, units))
      levels.push_back(servedLevel(level, layout, {*grid, info.pixelType, info.channels, info.isColour}));
  }
  header.parts = chunkedSourceOf(std::move(levels), 512 << 10);
  header.tags.chunk = tagsOf(header.parts->info(0).geometry).chunk;
  return header;
}

}  // namespace warpix
