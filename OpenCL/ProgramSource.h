#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace warpix::opencl {

// The text of every *.cl and *Math.h file, by its path from the project root, and a few headers' enums.
const std::map<std::string_view, std::string_view>& embeddedSources();

struct ProgramSource {
  std::vector<std::string> files{};  // names in embeddedSources(), joined in this order
  std::map<std::string, std::string> defines{};
  std::string text{};  // follows the files

  auto operator<=>(const ProgramSource&) const = default;
};

using Programs = std::vector<ProgramSource>;

// The text for the compiler. An #include of a name in `library` is expanded where it first appears,
// even under an #if, and dropped after that. Other #include lines stay as they are.
std::string assemble(const ProgramSource& source,
                     const std::map<std::string_view, std::string_view>& library = embeddedSources());

}  // namespace warpix::opencl
