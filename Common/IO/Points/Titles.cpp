#include "Common/IO/Points/Titles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/Numbers.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t longestTitle = 200;

using WordList = std::vector<std::string>;

constexpr std::string_view voxelWords = " voxel voxels vox pixel pixels pix px index indices idx ijk ";
constexpr std::string_view fillers =
    " in unit units world physical space coordinate coordinates coord coords system ";
constexpr std::string_view placeWords = " pos position centroid center centre location point landmark ";

bool isUpper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool isLower(char letter) { return (letter >= 'a' && letter <= 'z') || (letter & 0x80) != 0; }

// In lower case: "posX (µm)" gives pos, x and um, and "axis-0" gives axis and 0.
WordList wordsOf(std::string_view title) {
  if (title.size() > longestTitle) return {};
  std::string text(title);
  for (const auto& [typed, plain] : {std::pair<std::string_view, std::string_view>{"\u00B5", " u"},
                                     {"\u03BC", " u"},
                                     {"\xB5m", " um"},
                                     {"\u00C5", " angstrom"},
                                     {"\u00A0", " "}}) {
    for (size_t at = 0; (at = text.find(typed, at)) != npos;) text.replace(at, typed.size(), plain);
  }
  text = withPlainMarks(text);
  WordList words;
  char last = ' ';
  for (size_t at = 0; at < text.size(); last = text[at++]) {
    const char letter = text[at];
    if (!isUpper(letter) && !isLower(letter) && !isDigit(letter)) continue;
    const bool continues = isDigit(letter)   ? isDigit(last)
                           : isLower(letter) ? isLower(last) || isUpper(last)
                                             : isUpper(last) && !isLower(text[at + 1]);
    if (!continues) words.emplace_back();
    words.back() += lowerCase({&letter, 1});
  }
  // "Xmm" and "xpix"
  const bool isJoined = words.size() == 1 && words[0].find_first_of("xyz") == 0 &&
                        isAmong(words[0].substr(1), " nm um mm cm px pix vox ");
  return isJoined ? WordList{words[0].substr(0, 1), words[0].substr(1)} : words;
}

std::optional<Unit> unitNamed(std::string_view word) {
  if (isAmong(word, voxelWords)) return Unit{.isVoxel = true};
  // In a title these are other words.
  const std::optional<double> length =
      isAmong(word, " a u in ang pm dm ") ? std::nullopt : millimetresPer(word);
  return length ? std::optional(Unit{*length}) : std::nullopt;
}

bool namesSpace(std::string_view word) { return isAmong(word, " ras lps las rps rai lpi lai rpi "); }

// The one word beside fillers, which may be repeated.
std::string keyWordOf(std::string_view text) {
  WordList words = wordsOf(text);
  std::erase_if(words, [](const std::string& word) { return isAmong(word, fillers); });
  return !words.empty() && std::ranges::count(words, words[0]) == std::ssize(words) ? words[0] : "";
}

// A way to name the axes.
struct Naming {
  std::array<std::string_view, 4> axes;
  std::string_view space{};
  bool isOfVoxels = false;
};

// In the order of preference.
constexpr Naming namings[] = {{{" x ", " y ", " z ", " t time "}},
                              {{" xm ", " ym ", " zm ", " t time "}},
                              {{" l left ", " p posterior ", " s superior ", " t time "}},
                              {{" r right ", " a anterior ", " s superior ", " t time "}, "ras"},
                              {{" i ", " j ", " k ", " t time "}, "", true},
                              {{" col column ", " row ", " plane z ", " t time "}, "", true}};

// How surely a title names an axis: as "x", "x (mm)", "Centroid X" or "Size x" does.
enum class Match { Bare, WithUnit, OfPlace, Vague, None };

Match matchOf(const WordList& words, std::string_view names) {
  const auto name =
      std::ranges::find_if(words, [&](const std::string& word) { return isAmong(word, names); });
  if (name == words.end()) return Match::None;
  Match match = Match::Bare;
  for (const std::string& word : words) {
    if (&word == &*name) continue;
    const bool isUnit = unitNamed(word) || namesSpace(word) || isAmong(word, fillers);
    match = std::max(match, isUnit                      ? Match::WithUnit
                            : isAmong(word, placeWords) ? Match::OfPlace
                                                        : Match::Vague);
  }
  return match;
}

class TitleReader {
 public:
  TitleReader(Row row, int dimension) : row_(std::move(row)), dimension_(dimension) {
    for (const Cell& cell : row_.cells) words_.push_back(wordsOf(cell.content));
  }

  std::optional<Titles> read() const {
    std::vector<Titles> found;
    found.reserve(std::size(namings));
    for (const Naming& naming : namings) found.push_back(named(naming));
    // napari's, and scikit-image's
    for (const char* stem : {"axis", "centroid", "centroid weighted", "weighted centroid"})
      found.insert(found.end() - 1, arrayAxes(stem));
    std::erase_if(found, [](const Titles& titles) { return titles.axes.size() < 2; });
    if (found.empty()) return std::nullopt;
    Titles titles = *std::ranges::min_element(found, {}, [&](const Titles& one) {
      return std::pair(std::ssize(one.axes) < dimension_, one.isVague);
    });
    titles.row = row_;
    addOtherColumns(titles);
    return titles;
  }

  std::optional<Titles> readNumbered() const {
    Titles titles{.row = row_, .isNumbered = true};
    for (size_t column = 0; column < row_.width(); ++column) {
      const size_t count = titles.axes.size();
      const std::string title = lowerCase(row_[column]);
      const bool isNext = title == std::to_string(count) || title == fmt::format("v{}", count + 1) ||
                          title == fmt::format("x{}", count + 1);
      if (isNext) {
        titles.axes.push_back({column});
      } else if (!title.empty() && !isAmong(title, " label name id index unnamed: 0 ")) {
        return std::nullopt;
      }
    }
    if (std::ssize(titles.axes) < dimension_) return std::nullopt;
    if (std::ssize(titles.axes) > dimension_) titles.axes.clear();
    addOtherColumns(titles);
    return titles;
  }

 private:
  std::optional<size_t> columnTitled(std::string_view title) const {
    for (size_t column = 0; column < words_.size(); ++column) {
      if (fmt::format("{}", fmt::join(words_[column], " ")) == title) return column;
    }
    return std::nullopt;
  }

  Titles named(const Naming& naming) const {
    Titles titles{.row = {}, .space = std::string(naming.space)};
    for (const std::string_view names : naming.axes) {
      std::vector<Match> matches;
      matches.reserve(words_.size());
      for (const WordList& words : words_) matches.push_back(matchOf(words, names));
      for (const Titles::Axis& axis : titles.axes) matches[axis.column] = Match::None;
      const auto best = std::ranges::min_element(matches);
      if (best == matches.end() || *best == Match::None) break;
      if (std::ssize(titles.axes) == dimension_) {
        titles.hasMoreAxes = dimension_ == 2 && *best != Match::Vague;
        break;
      }
      if (std::ranges::count(matches, *best) > 1)
        titles.fault = "several columns are named for the same axis. Keep one of each.";
      titles.isVague = titles.isVague || *best == Match::Vague;
      addAxis(titles, best - matches.begin(), naming.isOfVoxels);
    }
    if (const auto slice = columnTitled("slice"); slice && titles.axes.size() == 2 && dimension_ == 3) {
      titles.axes.push_back({*slice});
      titles.countsSlices = true;
    }
    return titles;
  }

  void addAxis(Titles& titles, size_t column, bool isOfVoxels) const {
    Titles::Axis& axis = titles.axes.emplace_back(Titles::Axis{column});
    if (isOfVoxels) axis.unit = Unit{.isVoxel = true};
    const std::string_view title = row_[column];
    for (const std::string& word : words_[column]) {
      if (namesSpace(word)) titles.space = word;
      if (titles.axes.size() > 3) {
        if (const std::optional<double> seconds = secondsPer(word)) axis.unit = Unit{*seconds};
      } else if (const std::optional<Unit> unit = unitNamed(word)) {
        axis.unit = unit;
      }
      if (word == "m" && title.find_first_of("([/") == npos && title.find(" in ") == npos) {
        titles.fault = fmt::format(
            R"x(the "m" of {} may mean metres or the moving image. Write "(m)", or leave it out.)x",
            quotedWord(title));
      }
    }
  }

  // "axis-0", "axis-1" and so on count through an array, whose last axis is x.
  Titles arrayAxes(std::string_view stem) const {
    std::vector<size_t> columns;
    while (const auto column = columnTitled(fmt::format("{} {}", stem, columns.size())))
      columns.push_back(*column);
    Titles titles{.row = {}, .hasMoreAxes = std::ssize(columns) > dimension_};
    for (; !columns.empty() && std::ssize(titles.axes) < dimension_; columns.pop_back())
      titles.axes.push_back({columns.back(), Unit{.isVoxel = true}});
    return titles;
  }

  void addOtherColumns(Titles& titles) const {
    for (const char* title : {"label", "name", "landmark", "point", "id", ""}) {
      if (!titles.labelColumn) titles.labelColumn = columnTitled(title);
    }
    titles.frameColumn = columnTitled("frame");
    // Elsewhere than after the coordinates, it is the unit of something else.
    for (const Titles::Axis& axis : titles.axes) {
      for (const char* title : {"unit", "units"}) {
        if (columnTitled(title) == axis.column + 1) titles.unitColumn = axis.column + 1;
      }
    }
    titles.isFijis =
        row_.line.starts_with(' ') || row_[0] == " " || columnTitled("xm") || columnTitled("slice");
  }

  Row row_;
  int dimension_;
  std::vector<WordList> words_;
};

}  // namespace

std::optional<Unit> unitIn(std::string_view text) {
  return trimmed(text) == "M" ? std::nullopt : unitNamed(keyWordOf(text));  // which is a sex
}

std::string spaceIn(std::string_view text) {
  const std::string word = keyWordOf(text);
  // Older versions of 3D Slicer number them.
  if (text.starts_with("# CoordinateSystem")) return word == "0" ? "ras" : word == "1" ? "lps" : word;
  return namesSpace(word) ? word : "";
}

Row titleRowOf(std::string_view text, char separator) {
  // NumPy and 3D Slicer put the titles in a comment. A lone "#" titles a column of numbers.
  const size_t start = std::min(text.find_first_not_of("#%/ "), text.size());
  const bool isComment =
      isRemark(text) && (separator == blanks || !text.substr(start).starts_with(separator));
  std::string_view titles = text.substr(isComment ? start : 0);
  if (isComment && titles.starts_with("columns =")) titles.remove_prefix(titles.find('=') + 1);
  Row row = firstRowOf(titles, separator);
  row.line = {text.data(), row.line.data() + row.line.size()};
  if (separator != blanks) return row;
  std::vector<Cell> joined;
  for (const Cell& cell : row.cells) {
    const bool isAddition = cell.typed.starts_with('(') || cell.typed.starts_with('[') ||
                            cell.typed == "in" ||
                            (unitIn(cell.typed) && lowerCase(cell.typed) != "index" && cell.typed.size() > 1);
    if (!isAddition || cell.isQuoted() || joined.empty() || joined.back().isQuoted()) {
      joined.push_back(cell);
    } else {
      joined.back().content =
          joined.back().typed = {joined.back().typed.data(), cell.typed.data() + cell.typed.size()};
    }
  }
  row.cells = std::move(joined);
  return row;
}

std::optional<Titles> titlesIn(std::string_view text, std::string_view separators, int dimension) {
  for (const char separator : separators) {
    Row row = titleRowOf(text, separator);
    const auto numbers =
        std::ranges::count_if(row.cells, [](const Cell& cell) { return bool(numberOf(cell.content)); });
    if (numbers >= dimension) return std::nullopt;
    const auto holdsTab = [](const Cell& cell) { return !cell.isQuoted() && cell.typed.find('\t') != npos; };
    if (row.width() < 2 || (separator != blanks && std::ranges::any_of(row.cells, holdsTab))) continue;
    if (std::optional<Titles> titles = TitleReader(std::move(row), dimension).read()) return titles;
  }
  return std::nullopt;
}

std::optional<Titles> numberedTitlesIn(std::string_view text, std::string_view separators, int dimension) {
  for (const char separator : separators) {
    if (auto titles = TitleReader(firstRowOf(text, separator), dimension).readNumbered()) return titles;
  }
  return std::nullopt;
}

std::string withWorldUnit(std::string_view text, std::string_view unit) {
  const auto isLetter = [](char letter) { return isLower(letter) || isUpper(letter); };
  std::string changed;
  for (auto at = text.begin(); at != text.end();) {
    const std::string_view piece(at, std::max(at + 1, std::find_if_not(at, text.end(), isLetter)));
    changed += isAmong(lowerCase(piece), voxelWords) ? unit : piece;
    at = piece.end();
  }
  return changed;
}

std::string worldTitle(const Cell& title, int axis, std::string_view unit, char separator) {
  const char letter = "xyzt"[axis];
  if (axis == 3) return {letter};
  // "Centroid X px" keeps its other words.
  std::string changed = withWorldUnit(title.content, unit);
  const WordList words = wordsOf(changed);
  const auto namesVoxels = [](const std::string& word) { return isAmong(word, voxelWords); };
  if (std::ranges::count(words, std::string{letter}) > 0 && std::ranges::none_of(words, namesVoxels))
    return changed;
  return separator == blanks ? fmt::format("{}_{}", letter, unit) : fmt::format("{} ({})", letter, unit);
}

}  // namespace warpix
