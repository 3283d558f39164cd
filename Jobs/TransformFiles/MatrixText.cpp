#include "Jobs/TransformFiles/MatrixText.h"

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"

namespace warpix {

std::optional<double> matrixNumberIn(std::string_view word) {
  std::optional<double> number = numberIn(word);
  const size_t sign = word.starts_with('-') || word.starts_with('+') ? 1 : 0;
  if (lowerCase(word.substr(sign, 2)) == "0x") {
    double size = 0;
    const char* last = word.data() + word.size();
    const auto [end, problem] = std::from_chars(word.data() + sign + 2, last, size, std::chars_format::hex);
    if (problem == std::errc() && end == last) number = word.starts_with('-') ? -size : size;
  }
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string withoutComments(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = takeLine(text);
    kept.append(line.substr(0, line.find('#'))).push_back('\n');
  }
  return kept;
}

AffineMap takeMatrix(Words& words, const std::string& source) {
  Matrix rows;
  for (int at = 0; at < 16; ++at) {
    const std::string_view word = words.next();
    const std::optional<double> number = matrixNumberIn(word);
    if (!number) {
      throw Error(
          "{}:{}: the matrix needs four rows of four numbers, but number {} is {}. Copy the file again.",
          source, words.line(), at + 1, word.empty() ? "missing" : quotedWord(word));
    }
    rows(at / 4, at % 4) = *number;
  }
  if ((rows.row(3).transpose() - Vector::UnitW()).norm() > 1e-4)
    throw Error(
        R"({}: the last row of the matrix is not "0 0 0 1". If it was saved by columns, transpose it.)",
        source);
  AffineMap map;
  map.linear.topLeftCorner<3, 3>() = rows.topLeftCorner<3, 3>();
  map.offset.head<3>() = rows.col(3).head<3>();
  return map;
}

std::string matrixText(const AffineMap& map) {
  std::string text;
  // Adding zero drops the sign of -0.
  for (int row = 0; row < 3; ++row) {
    text += fmt::format("{} {} {} {}\n", map.linear(row, 0) + 0.0, map.linear(row, 1) + 0.0,
                        map.linear(row, 2) + 0.0, map.offset[row] + 0.0);
  }
  return text + "0 0 0 1\n";
}

}  // namespace warpix
