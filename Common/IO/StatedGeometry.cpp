// What files state of their grid that ITK's readers pass over.

#include "Common/IO/StatedGeometry.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "Common/Base/ByteOrder.h"
#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr double angstrom = 1e-7, metre = 1e3;  // in mm

// ITK writes mm into PNG's sCAL, and calls them metres. A smaller number is taken at its word.
constexpr double finestPngPixel = 1e-4;

void heedUnit(double millimetres, ImageHeader& header) {
  header.tags.itk = header.info.geometry;
  header.info.geometry = withScaledSpace(header.info.geometry, millimetres);
}

void heedMetaImage(const fs::path& path, ImageHeader& header) {
  GridTags& tags = header.tags;
  tags.statesVoxelSize = tags.statesAxes = false;
  std::optional<double> unit;
  std::ifstream file(path, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    const size_t mark = line.find_first_of("=:");
    if (mark == std::string::npos) continue;
    const std::string_view key = trimmed(std::string_view(line).substr(0, mark));
    if (key == "ElementDataFile") break;
    if (key == "ElementSpacing" || key == "ElementSize") tags.statesVoxelSize = true;
    if (key == "TransformMatrix" || key == "Rotation" || key == "Orientation") tags.statesAxes = true;
    if (key == "DistanceUnits") unit = millimetresPer(line.substr(mark + 1));
  }
  if (unit && tags.statesVoxelSize) heedUnit(*unit, header);
}

// MRC2014. The cell, its sampling and the origin go by x, y and z; sizes and starts by the file's axes.
void heedMrc(const InputFile& file, ImageHeader& header) {
  constexpr size_t starts = 4, cell = 10, axisOrder = 16, count = 19;  // in words of four bytes
  file.requireRange(0, 4 * count);
  const std::string bytes = file.text(0, 4 * count);
  // Old files have no mark of their byte order.
  const bool isBig = valueAt<uint32_t>(bytes.data(), std::endian::little) != header.info.geometry.size[0];
  const auto word = [&]<class T>(T, size_t at) {
    return valueAt<T>(&bytes[4 * at], isBig ? std::endian::big : std::endian::little);
  };
  if (word(0.F, cell) == 0) {
    header.tags.statesVoxelSize = false;
    return;
  }
  constexpr std::array usual{1, 2, 3};
  std::array axes{word(0, axisOrder), word(0, axisOrder + 1), word(0, axisOrder + 2)};
  if (!std::ranges::is_permutation(axes, usual)) axes = usual;

  const Geometry byItk = header.info.geometry;
  Geometry& grid = header.info.geometry;
  for (int axis = 0; axis < 3; ++axis) {
    const int along = axes[axis] - 1;
    grid.spacing[axis] = byItk.spacing[along];
    for (int row = 0; row < 3; ++row) grid.direction[row][axis] = byItk.direction[row][along];
    // Crystallographers place a map by its first voxel's index, and leave the origin at zero.
    if (byItk.origin == PerAxis{}) grid.origin[along] = word(0, starts + axis) * grid.spacing[axis];
  }
  if (grid != byItk) header.tags.itk52 = byItk;
  header.tags.statesVoxelSize = true;
  heedUnit(angstrom, header);
}

// Notes such as "AXIS_2 001 0.0e+00 2.99e-01 microns" follow the pixels. ITK multiplies microns by 1000, and
// in a stack looks for them in the wrong place.
void heedBioRad(const InputFile& file, ImageHeader& header) {
  constexpr size_t headerSize = 76, noteSize = 96, textStart = 16;
  Geometry stated = header.info.geometry;
  const std::string notes = file.text(std::min(headerSize + header.info.byteCount(), file.size()));
  for (size_t at = 0; at + noteSize <= notes.size(); at += noteSize) {
    const std::string_view field = std::string_view(notes).substr(at + textStart, noteSize - textStart);
    Words words(field.substr(0, field.find('\0')));
    const std::string_view name = words.next();
    const int axis = name.starts_with("AXIS_") ? numberIn<uint8_t>(name.substr(5)).value_or(0) - 2 : -1;
    words.next();  // the kind of axis
    words.next();  // its origin, which is always zero
    const double step = std::abs(numberIn(words.next()).value_or(0));
    const std::optional<double> unit = millimetresPer(words.next());
    if (axis < 0 || axis >= stated.dimension || !unit || !std::isnormal(step)) continue;
    stated.spacing[axis] = step * *unit;
    header.tags.statesVoxelSize = true;
  }
  header.tags.itk = std::exchange(header.info.geometry, stated);
}

}  // namespace

void heedStatedGeometry(const fs::path& path, ImageHeader& header) {
  if (isFolder(path)) return;
  const FileKind kind = kindOf(path);
  if (kind.is("MetaImage")) {
    heedMetaImage(path, header);
    return requireSoundHeader(header.info);
  }
  const InputFile file(path);
  const std::string start = file.text(0, 212);
  const bool isMrc =
      kind.is("MRC") || (kind.format == nullptr && start.size() == 212 && start.ends_with("MAP "));
  const bool isPhoto = kind.is("JPEG") || kind.is("JPEG 2000") || kind.is("BMP");
  const bool isStimulate = lowerCase(path.extension().string()) == ".spr";
  if (!isMrc && !isPhoto && !isStimulate && !kind.is("Bio-Rad") && !kind.is("VTK") && !kind.is("GIPL"))
    return;

  header.tags.statesAxes = false;
  // A photograph's resolution is that of a screen or a print. The others hold 1 where they know no size.
  header.tags.statesVoxelSize = !isPhoto && header.info.geometry.spacing != Geometry{}.spacing;
  if (isMrc) {
    heedMrc(file, header);
  } else if (kind.is("Bio-Rad")) {
    heedBioRad(file, header);
  }
  requireSoundHeader(header.info);
}

// ITK's files are known by their lack of other chunks, and by libpng's numbers: ".5" and "25E-6".
double pngScaleUnitOf(const InputFile& file, double width) {
  constexpr size_t signature = 8, field = 4;
  if (width < finestPngPixel) return metre;
  for (size_t at = signature; at + 2 * field <= file.size();) {
    const std::string start = file.text(at, 2 * field), type = start.substr(field);
    const size_t length = valueAt<uint32_t>(start.data(), std::endian::big);
    if (type == "IDAT") break;
    if (type == "sCAL") {
      const std::string numbers = file.text(at + 2 * field + 1, length - 1);
      if (numbers.starts_with('0') || numbers.find('e') != std::string::npos) return metre;
    } else if (type != "IHDR" && type != "PLTE") {
      return metre;
    }
    at += length + 3 * field;
  }
  return 1;
}

Geometry inNumbersOf(const FileKind& kind, const Geometry& grid) {
  if (statedFormOf(grid) != grid) return grid;  // these are ITK's numbers already
  if (kind.is("MRC")) return withScaledSpace(grid, 1 / angstrom);
  if (kind.is("PNG") && grid.spacing[0] < finestPngPixel) return withScaledSpace(grid, 1 / metre);
  return grid;
}

}  // namespace warpix
