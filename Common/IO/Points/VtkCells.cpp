#include "Common/IO/Points/VtkCells.h"

#include <algorithm>
#include <utility>

#include "Common/Base/ByteOrder.h"
#include "Common/Base/Error.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

using Numbers = std::vector<int64_t>;

// VTK's numbers for the types of cell.
enum CellType { Line = 3, PolyLine, Triangle, Strip, Polygon, Pixel, Quad };

// Walks through what follows a file's points.
class Sections {
 public:
  Sections(const VtkFrame& frame, const std::filesystem::path& path)
      : bytes_(frame.after),
        isBinary_(frame.encoding != VtkFrame::Encoding::Text),
        path_(path),
        words_(bytes_) {}

  // Empty after the last one with cells.
  std::string nextKeyword() {
    const std::string word = lowerCase(words_.next());
    return word == "point_data" || word == "cell_data" ? "" : word;
  }

  std::vector<Numbers> cells() {
    const int64_t count = nextCount(), length = nextCount();
    const bool hasOffsets = lowerCase(Words(words_).next()) == "offsets";  // from version 5.1 on
    const Numbers offsets = hasOffsets ? array(count) : Numbers();
    const Numbers all = hasOffsets ? array(length) : numbers(length, sizeof(int32_t));
    std::vector<Numbers> cells;
    for (int64_t i = 0, end = 0; i + (hasOffsets ? 1 : 0) < count; ++i) {
      if (!hasOffsets && end >= length) refuse();
      const int64_t first = hasOffsets ? offsets[i] : end + 1;
      end = hasOffsets ? offsets[i + 1] : first + all[end];
      if (first > end || end > length) refuse();
      cells.emplace_back(all.begin() + first, all.begin() + end);
    }
    return cells;
  }

  Numbers types() { return numbers(nextCount(), sizeof(int32_t)); }

  [[noreturn]] void refuse() const {
    throw Error(
        "{}: its cells are cut short, or do not fit their counts or its points. Export the mesh again.",
        path_.string());
  }

 private:
  int64_t checked(int64_t number) const {
    if (number < 0 || number > INT32_MAX) refuse();
    return number;
  }

  int64_t nextCount() { return checked(numberIn<int64_t>(words_.next()).value_or(-1)); }

  // After a line such as "OFFSETS vtktypeint64".
  Numbers array(int64_t count) {
    words_.next();
    const std::string_view type = words_.next();
    return numbers(count, type.ends_with("64") || type.ends_with("long") ? sizeof(int64_t) : sizeof(int32_t));
  }

  Numbers numbers(int64_t count, size_t width) {
    Numbers values;
    if (!isBinary_) {
      while (std::ssize(values) < count) values.push_back(nextCount());
      return values;
    }
    const size_t start = std::min(bytes_.find('\n', words_.end()), bytes_.size() - 1) + 1,
                 end = start + count * width;
    if (end > bytes_.size()) refuse();
    for (size_t at = start; at < end; at += width) {
      values.push_back(checked(width == sizeof(int32_t) ? valueAt<int32_t>(&bytes_[at], std::endian::big)
                                                        : valueAt<int64_t>(&bytes_[at], std::endian::big)));
    }
    words_ = Words(bytes_, end);
    return values;
  }

  std::string_view bytes_;
  bool isBinary_;
  const std::filesystem::path& path_;
  Words words_;
};

void addPieces(int64_t type, const Numbers& cell, int dimension, std::vector<std::array<int, 3>>& pieces) {
  std::vector<int> corners(cell.begin(), cell.end());
  const size_t count = corners.size();
  if (type == Pixel && count == 4) std::swap(corners[2], corners[3]);
  const bool isLine = type == Line || type == PolyLine,
             isArea = type >= Triangle && type <= Quad && count > 2;
  if (dimension > 2) {
    for (size_t i = 2; isArea && i < count; ++i)
      pieces.push_back({corners[type == Strip ? i - 2 : 0], corners[i - 1], corners[i]});
  } else if (isLine || (isArea && type != Strip)) {
    for (size_t i = isLine ? 1 : 0; i < count; ++i)
      pieces.push_back({corners[(i + count - 1) % count], corners[i], 0});
  }
}

}  // namespace

std::vector<std::array<int, 3>> cellsOf(const VtkFrame& frame, size_t pointCount, int dimension,
                                        const std::filesystem::path& path) {
  Sections sections(frame, path);
  std::vector<std::array<int, 3>> pieces;
  std::vector<Numbers> cells;
  for (std::string word = sections.nextKeyword(); !word.empty(); word = sections.nextKeyword()) {
    const int type = word == "lines"             ? PolyLine
                     : word == "polygons"        ? Polygon
                     : word == "triangle_strips" ? Strip
                                                 : 0;
    if (type != 0 || word == "cells" || word == "vertices") cells = sections.cells();
    if (type == 0 && word != "cell_types") continue;
    const Numbers types = type != 0 ? Numbers(cells.size(), type) : sections.types();
    if (types.size() != cells.size()) sections.refuse();
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].empty() && std::cmp_greater_equal(std::ranges::max(cells[i]), pointCount))
        sections.refuse();
      addPieces(types[i], cells[i], dimension, pieces);
    }
  }
  if (!pieces.empty()) return pieces;
  throw Error("{} has no {}, so it encloses nothing. Save the structure's {} as legacy VTK.", path.string(),
              dimension > 2 ? "polygons" : "lines", dimension > 2 ? "surface" : "contour");
}

}  // namespace warpix
