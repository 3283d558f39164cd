#include "Common/IO/WeightFile.h"

#include <cmath>
#include <limits>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/TextFile.h"

namespace warpix {

std::vector<double> readNumberFile(const std::filesystem::path& path) {
  std::string text = readTextFile(path);
  bool isComment = false;
  for (char& letter : text) {
    isComment = letter == '#' || (isComment && letter != '\n');
    if (isComment) letter = ' ';
  }
  std::vector<double> numbers;
  Words words(text);
  for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
    const std::optional<double> number = numberIn(word);
    if (!number || !(std::abs(*number) <= std::numeric_limits<float>::max())) {
      throw Error(
          "{}:{}: {} is not a finite float. Write numbers such as -0.25, with spaces or lines between.",
          path.string(), words.line(), quotedWord(word));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<float> readWeightFile(const std::filesystem::path& path) {
  const std::vector<double> numbers = readNumberFile(path);
  return {numbers.begin(), numbers.end()};
}

}  // namespace warpix
