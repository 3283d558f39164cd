#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "Common/IO/Compression.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Units.h"
#include "Common/IO/Writers.h"
#include "Common/Image/GridTags.h"

namespace warpix {
namespace {

// In the order of PixelType.
constexpr std::array types{"signed char", "unsigned char", "short",         "unsigned short",
                           "int",         "unsigned int",  "long long int", "unsigned long long int",
                           "float",       "double"};

struct Numbers {
  Geometry grid;
  std::vector<std::string_view> units{};  // of each axis of the world, if any is known
};

// Nothing unless one unit of length, and one of time, lead from these numbers to the stated grid.
std::optional<Numbers> inUnits(const Geometry& numbers, const Geometry& stated) {
  const std::optional<TimeAxis> time = tagsOf(stated).time;
  Numbers result{numbers};
  PerAxis factors{1, 1, 1, 1, 1};
  for (int axis = 0; axis < stated.dimension; ++axis) {
    const bool isTime = time && time->axis == axis;
    std::optional<std::string_view> unit = "";
    if (isTime ? time->secondsPerUnit.has_value() : axis < 3) {
      const int measured = isTime ? axis : 0;
      factors[axis] = stated.spacing[measured] / numbers.spacing[measured];
      unit = isTime ? timeUnitOf(factors[axis]) : lengthUnitOf(factors[axis]);
    }
    if (!unit) return std::nullopt;
    result.units.push_back(*unit);
  }
  return coincide(withScaledWorld(numbers, factors), stated) ? std::optional(result) : std::nullopt;
}

// ITK passes over units. So its numbers, with the unit that makes them true, serve every reader.
Numbers numbersOf(const ImageInfo& info) {
  const Geometry& grid = info.geometry;
  const Geometry stated = statedFormOf(grid);
  // The unit would hold for the vectors of a displacement field too, which are in that of the grid.
  const bool mayBeField = info.channels == grid.dimension && !isInteger(info.pixelType);
  if (const Geometry itk = itkFormOf(grid); itk != stated && !(mayBeField && grid == stated)) {
    if (const std::optional<Numbers> both = inUnits(itk, stated)) return *both;
  }
  const std::optional<TimeAxis> time = tagsOf(grid).time;
  const bool isTimed = grid == stated && time && time->secondsPerUnit && time->axis < grid.dimension;
  return isTimed ? inUnits(grid, grid).value_or(Numbers{grid}) : Numbers{grid};
}

std::string vectorText(int length, auto componentAt) {
  std::string text;
  for (int at = 0; at < length; ++at) text += fmt::format("{}{}", at == 0 ? '(' : ',', componentAt(at) + 0.0);
  return text + ')';
}

// The fields and their order are ITK's.
std::string header(const ImageInfo& info, bool compress) {
  const Numbers numbers = numbersOf(info);
  const Geometry& grid = numbers.grid;
  const int axes = grid.dimension;
  std::string sizes, steps, kinds;
  if (info.channels > 1) {
    const bool isColour = info.isColour && info.channels >= 3;
    sizes = fmt::format(" {}", info.channels);
    steps = " none";
    kinds = !isColour ? " vector" : info.channels == 3 ? " RGB-color" : " RGBA-color";
  }
  for (int axis = 0; axis < axes; ++axis) {
    sizes += fmt::format(" {}", grid.size[axis]);
    steps += ' ' + vectorText(axes, [&](int row) { return grid.direction[row][axis] * grid.spacing[axis]; });
    kinds += " domain";
  }
  std::string text = fmt::format(
      "NRRD0004\ntype: {}\ndimension: {}\n{}\nsizes:{}\nspace directions:{}\nkinds:{}\nendian: little\n"
      "encoding: {}\n",
      types[static_cast<size_t>(info.pixelType)], axes + (info.channels > 1 ? 1 : 0),
      axes == 3 ? "space: left-posterior-superior" : fmt::format("space dimension: {}", axes), sizes, steps,
      kinds, compress ? "gzip" : "raw");
  if (!numbers.units.empty()) text += fmt::format("space units: \"{}\"\n", fmt::join(numbers.units, "\" \""));
  return text + "space origin: " + vectorText(axes, [&](int row) { return grid.origin[row]; }) + '\n';
}

}  // namespace

void writeNrrd(const Image& image, const Draft& draft, const FileKind& kind, bool compress) {
  std::vector<std::vector<std::byte>> stream;
  if (compress) stream = gzipMember(image.bytes());  // some readers stop after the first
  std::vector<Bytes> parts(stream.begin(), stream.end());
  if (!compress) parts.emplace_back(image.bytes());
  std::string head = header(image.info(), compress);
  if (kind.ending == ".nhdr") {
    const std::string_view ending = compress ? ".raw.gz" : ".raw";
    writeFile(draft.file(ending), std::exchange(parts, {}));
    head += "data file: " + draft.finalName(ending);
  }
  head += '\n';
  parts.insert(parts.begin(), asBytes(head));
  writeFile(draft.file(kind.ending), parts);
}

}  // namespace warpix
