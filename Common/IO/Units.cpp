#include "Common/IO/Units.h"

#include <array>
#include <cmath>
#include <span>
#include <string>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

struct Unit {
  double size;
  std::string_view names;  // the symbol first
};

constexpr std::array lengths{
    Unit{1e-9, "pm picometer picometre"}, Unit{1e-7, "angstrom a ang angstroem"},
    Unit{1e-6, "nm nanometer nanometre"}, Unit{1e-3, "um u micron micrometer micrometre"},
    Unit{1, "mm millimeter millimetre"},  Unit{10, "cm centimeter centimetre"},
    Unit{100, "dm decimeter decimetre"},  Unit{1e3, "m meter metre"},
    Unit{1e6, "km kilometer kilometre"},  Unit{25.4, "inch in inches"}};

constexpr std::array times{Unit{1e-9, "ns nsec nanosecond"},
                           Unit{1e-6, "us usec microsec microsecond"},
                           Unit{1e-3, "ms msec millisec millisecond"},
                           Unit{1, "s sec second"},
                           Unit{60, "min minute"},
                           Unit{3600, "h hr hour"},
                           Unit{86400, "d day"}};

// UTF-8 comes before Latin-1, whose bytes it contains. ImageJ writes Java's escapes.
std::string inAscii(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> letters{{{"\u00B5", "u"},
                                                                                   {"\u03BC", "u"},
                                                                                   {"\u00C5", "a"},
                                                                                   {"\u212B", "a"},
                                                                                   {"\u00E5", "a"},
                                                                                   {"\u00F6", "o"},
                                                                                   {"\\u00b5", "u"},
                                                                                   {"\\u03bc", "u"},
                                                                                   {"\\u00c5", "a"},
                                                                                   {"\\u212b", "a"},
                                                                                   {"\xB5", "u"},
                                                                                   {"\xC5", "a"},
                                                                                   {"\xE5", "a"},
                                                                                   {"\xF6", "o"}}};
  std::string name = lowerCase(trimmed(unit));
  for (const auto& [letter, plain] : letters) {
    if (const size_t at = name.find(letter); at != std::string::npos) name.replace(at, letter.size(), plain);
  }
  if (name.ends_with('.')) name.pop_back();
  return name;
}

std::optional<double> sizeOf(std::string_view spelling, std::span<const Unit> units) {
  const std::string name = inAscii(spelling);
  for (const Unit& unit : units) {
    Words words(unit.names);
    for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
      // A symbol has no plural: "ms" is no length.
      if (name == word || (word.size() > 2 && name == std::string(word) + 's')) return unit.size;
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> symbolOf(double size, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (std::abs(size / unit.size - 1) < 1e-6) return Words(unit.names).next();
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> millimetresPer(std::string_view unit) { return sizeOf(unit, lengths); }
std::optional<double> secondsPer(std::string_view unit) { return sizeOf(unit, times); }

std::optional<std::string_view> lengthUnitOf(double millimetres) { return symbolOf(millimetres, lengths); }
std::optional<std::string_view> timeUnitOf(double seconds) { return symbolOf(seconds, times); }

}  // namespace warpix
