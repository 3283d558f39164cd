#include "Common/IO/Points/VtkMesh.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "Common/Base/ByteOrder.h"
#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Encoding = VtkFrame::Encoding;

constexpr auto saveMeshAgain = "Save the mesh again as legacy VTK, of type POLYDATA or UNSTRUCTURED_GRID.";

// At the third line; the second is a free title.
Words wordsAfterTitle(std::string_view bytes) {
  const size_t first = bytes.find('\n');
  return Words(
      bytes, first == std::string::npos ? bytes.size() : std::min(bytes.find('\n', first + 1), bytes.size()));
}

// 3D Slicer writes "3D Slicer output. SPACE=RAS".
bool isTitledRas(std::string_view bytes) {
  takeLine(bytes);
  std::string title = lowerCase(takeLine(bytes));
  std::erase_if(title, isBlank);
  return title.find("space=ras") != std::string::npos;
}

// Between LPS and RAS. A zero keeps its sign.
Vector turned(const Vector& point) { return {0 - point[0], 0 - point[1], point[2], point[3]}; }

// The line "POINTS <count> <type>".
struct PointsLine {
  size_t count;
  std::string type;
  size_t typeStart;
  size_t end;
};

PointsLine findPoints(std::string_view bytes, const fs::path& path) {
  if (!lowerCase(bytes.substr(0, 14)).starts_with("# vtk datafile")) {
    throw Error(R"({}:1: the file does not start with "# vtk DataFile". {})", path.string(), saveMeshAgain);
  }
  Words words = wordsAfterTitle(bytes);
  for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
    if (lowerCase(word) != "points") continue;
    const double count = numberIn(words.next()).value_or(-1);
    const std::string type = lowerCase(words.next());
    if (!(count >= 0 && count < 1e15) || count != std::floor(count) || type.empty() || numberIn(type)) {
      throw Error(R"({}:{}: POINTS needs a count and a type, as in "POINTS 8 float". {})", path.string(),
                  words.line(), saveMeshAgain);
    }
    return {static_cast<size_t>(count), type, words.end() - type.size(), words.end()};
  }
  throw Error("{} has no POINTS, so it is no mesh. {}", path.string(), saveMeshAgain);
}

std::vector<Vector> grouped(const std::vector<double>& values, int coordinates, const fs::path& path) {
  std::vector<Vector> points(values.size() / coordinates, Vector::Zero());
  for (size_t at = 0; at < values.size(); ++at) {
    if (std::isinf(values[at])) {
      throw Error("{}: point {} lies at infinity. Correct or remove it.", path.string(), at / coordinates);
    }
    points[at / coordinates][static_cast<int>(at % coordinates)] = values[at];
  }
  return points;
}

VtkMesh readText(const std::string& text, const fs::path& path, int dimension) {
  const PointsLine line = findPoints(text, path);
  Words words(text, line.end);
  std::vector<double> values;
  size_t end = line.end;
  while (const std::optional<double> value = numberIn(words.next())) {
    values.push_back(*value);
    end = words.end();
  }
  const int coordinates = values.size() == 3 * line.count ? 3 : dimension;
  if (values.size() != coordinates * line.count) {
    throw Error(
        "{}:{}: the coordinates end after {} numbers, but {} points need {}. Correct this line or the count "
        "after POINTS.",
        path.string(), words.line(), values.size(), line.count, 3 * line.count);
  }
  const std::string type = line.type == "float" ? "float" : "double";  // whole numbers do not stay whole
  return {grouped(values, coordinates, path),
          {text.substr(0, line.typeStart) + type, text.substr(end), Encoding::Text, coordinates}};
}

bool isEndOfSection(std::string_view bytes, size_t at) {
  if (at > bytes.size()) return false;
  const std::string_view word = Words(bytes, at).next();
  const auto isKeywordLetter = [](char letter) { return (letter >= 'A' && letter <= 'Z') || letter == '_'; };
  return word.empty() || (word.size() > 4 && std::ranges::all_of(word, isKeywordLetter));
}

VtkMesh readBinary(const std::string& bytes, const fs::path& path, int dimension) {
  const PointsLine line = findPoints(bytes, path);
  if (line.type != "float" && line.type != "double") {
    throw Error("{} has binary points of type {}. Save them as float or double.", path.string(),
                quotedWord(line.type));
  }
  const size_t width = line.type == "float" ? sizeof(float) : sizeof(double);
  const size_t start = std::min(bytes.find('\n', line.end), bytes.size() - 1) + 1;
  const int coordinates = dimension == 2 && isEndOfSection(bytes, start + 2 * line.count * width) ? 2 : 3;
  const size_t end = start + coordinates * line.count * width;
  if (end > bytes.size()) {
    throw Error("{} ends within its {} points. Copy or export it again.", path.string(), line.count);
  }
  std::vector<double> values;
  for (size_t at = start; at < end; at += width) {
    values.push_back(width == sizeof(float) ? valueAt<float>(&bytes[at], std::endian::big)
                                            : valueAt<double>(&bytes[at], std::endian::big));
  }
  return {grouped(values, coordinates, path),
          {bytes.substr(0, start), bytes.substr(end),
           width == sizeof(float) ? Encoding::Float : Encoding::Double, coordinates}};
}

}  // namespace

VtkMesh readVtkMesh(const fs::path& path, int dimension) {
  if (dimension > 3) {
    throw Error("{} cannot hold the points of a {}-D transform. Use a text point file.", path.string(),
                dimension);
  }
  const std::string bytes = readBytes(path);
  const bool isBinary = lowerCase(wordsAfterTitle(bytes).next()) == "binary";
  VtkMesh mesh =
      isBinary ? readBinary(bytes, path, dimension) : readText(readTextFile(path), path, dimension);
  mesh.frame.isRas = isTitledRas(mesh.frame.before);
  if (mesh.frame.isRas) std::ranges::transform(mesh.points, mesh.points.begin(), turned);
  return mesh;
}

VtkFrame frameOfVertices(size_t count) {
  VtkFrame frame{
      fmt::format("# vtk DataFile Version 3.0\nPoints\nASCII\nDATASET POLYDATA\nPOINTS {} double", count),
      fmt::format("\nVERTICES {} {}\n", count, 2 * count)};
  for (size_t point = 0; point < count; ++point) frame.after += fmt::format("1 {}\n", point);
  return frame;
}

std::string vtkBytes(const std::vector<Vector>& points, const VtkFrame& frame) {
  std::string bytes = frame.before;
  for (const Vector& inLps : points) {
    const Vector point = frame.isRas ? turned(inLps) : inLps;
    for (int axis = 0; axis < frame.coordinates; ++axis) {
      if (frame.encoding == Encoding::Text) {
        fmt::format_to(std::back_inserter(bytes), "{}{}", axis == 0 ? '\n' : ' ', point[axis]);
      } else if (frame.encoding == Encoding::Float) {
        appendValue(bytes, static_cast<float>(point[axis]), std::endian::big);
      } else {
        appendValue(bytes, point[axis], std::endian::big);
      }
    }
  }
  return bytes + frame.after;
}

}  // namespace warpix
