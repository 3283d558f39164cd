#include "Components/Points/PointFile.h"

#include <fmt/format.h>

#include <cmath>

#include "Common/Error.h"
#include "Common/OutputFile.h"
#include "Common/TextFile.h"
#include "Common/Words.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

class TextPointReader {
 public:
  TextPointReader(const fs::path& path, int dimension)
      : path_(path), dimension_(dimension), text_(readTextFile(path)), words_(text_) {}

  PointFile read(Log& log) {
    PointFile file;
    std::string_view word = words_.next();
    const std::string kind = lowerCase(word);
    file.holdsIndices = kind != "point";
    if (kind == "point" || kind == "index") word = words_.next();
    const size_t count = countIn(word);
    const Words atFirstPoint = words_;
    while (file.points.size() < count)
      file.points.push_back(readPoint(file.points.size(), count, atFirstPoint));
    if (!words_.next().empty()) {
      checkRowLength(atFirstPoint);
      log.warning(
          fmt::format("{}:{}: the rest of the file is left out, as it announces only {} points. Raise that "
                      "number to map them all.",
                      path_.string(), words_.line(), count));
    }
    if (file.holdsIndices) {
      for (Vector& index : file.points) index = nearestIndex(index);
    }
    return file;
  }

 private:
  [[noreturn]] void reject(const Words& where, const std::string& problem) const {
    throw Error("{}:{}: {}", path_.string(), where.line(), problem);
  }

  size_t countIn(std::string_view word) const {
    const double count = numberIn(word).value_or(-1);
    const bool startsARow =
        words_.line() == 1 && wordsOnNextRow(Words(text_)) > 1 && numberIn(Words(text_).next());
    if (count >= 0 && count < 1e15 && count == std::floor(count) && !startsARow)
      return static_cast<size_t>(count);
    reject(words_,
           fmt::format(R"({}. A point file has "point" or "index" on its first line, the number of points )"
                       "on the second, and then {} numbers for each point.",
                       word.empty() ? "the file ends too soon" : quotedWord(word) + " is out of place",
                       dimension_));
  }

  Vector readPoint(size_t number, size_t count, const Words& atFirstPoint) {
    Vector point = Vector::Zero();
    for (int axis = 0; axis < dimension_; ++axis) {
      const std::string_view word = words_.next();
      if (word.empty()) {
        checkRowLength(atFirstPoint);
        reject(words_,
               fmt::format("the file ends after {} of the {} points that it announces. Correct that number, "
                           "or add what is missing.",
                           number, count));
      }
      const std::optional<double> value = numberIn(word);
      if (!value || std::isinf(*value)) {
        reject(words_, quotedWord(word) +
                           " is not a coordinate. Write finite numbers with a decimal point, and only "
                           "spaces or tabs between them.");
      }
      point[axis] = *value;
    }
    if (point.hasNaN() && !point.head(dimension_).array().isNaN().all()) {
      reject(words_,
             "the point has a coordinate that is not a number. Correct it, or write nan on every axis.");
    }
    return point;
  }

  int wordsOnNextRow(Words words) const {
    const std::string_view first = words.next();
    if (first.empty()) return 0;
    const size_t start = words.end() - first.size();
    Words row(std::string_view(text_).substr(start, text_.find('\n', start) - start));
    int count = 0;
    while (!row.next().empty()) ++count;
    return count;
  }

  // The layout is free, but when the numbers do not add up, it tells where the mistake is.
  void checkRowLength(Words words) const {
    while (const int length = wordsOnNextRow(words)) {
      for (int word = 0; word < length; ++word) words.next();
      if (length == dimension_) continue;
      reject(words,
             fmt::format("the line has {} values, but the transform is {}-D. Give {} coordinates for each "
                         "point, and nothing else.",
                         length, dimension_, dimension_));
    }
  }

  const fs::path& path_;
  int dimension_;
  std::string text_;
  Words words_;
};

std::string textOf(const std::vector<Vector>& points, int dimension) {
  std::string text = fmt::format("point\n{}\n", points.size());
  for (const Vector& point : points) {
    fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(point.data(), point.data() + dimension, " "));
  }
  return text;
}

}  // namespace

bool isVtkName(const fs::path& path) { return lowerCase(path.extension().string()) == ".vtk"; }

PointFile readPointFile(const fs::path& path, int dimension, Log& log) {
  if (!isVtkName(path)) return TextPointReader(path, dimension).read(log);
  VtkMesh mesh = readVtkMesh(path, dimension);
  return {std::move(mesh.points), false, std::move(mesh.frame)};
}

void writePointFile(const std::vector<Vector>& points, int dimension, const std::optional<VtkFrame>& mesh,
                    const fs::path& path) {
  if (!isVtkName(path)) return writeTextFile(path, textOf(points, dimension));
  if (dimension > 3)
    throw Error("VTK cannot hold {}-D points. Give {} the ending .txt.", dimension, path.string());
  writeTextFile(path, vtkBytes(points, mesh ? *mesh : frameOfVertices(points.size())));
}

}  // namespace warpix
