#include "OpenCL/ProgramSource.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace warpix::opencl {
namespace {

// Removes a token and the blanks before it from the front of the line, if it is there.
bool consume(std::string_view& line, std::string_view token) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (!line.starts_with(token)) return false;
  line.remove_prefix(token.size());
  return true;
}

bool isPragmaOnce(std::string_view line) {
  return consume(line, "#") && consume(line, "pragma") && consume(line, "once");
}

std::string_view includedName(std::string_view line) {
  const bool isInclude = consume(line, "#") && consume(line, "include") && consume(line, "\"");
  return isInclude ? line.substr(0, line.find('"')) : std::string_view();
}

struct Assembler {
  const std::map<std::string_view, std::string_view>& library;
  std::set<std::string_view> seen{};
  std::string output{};

  void addFile(std::string_view name) {
    const auto file = library.find(name);
    if (file == library.end())
      throw std::invalid_argument(fmt::format("{} is not an embedded source.", name));
    if (seen.insert(name).second) addText(name, file->second);
  }

  void addText(std::string_view name, std::string_view text) {
    markLine(1, name);
    for (int number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (const std::string_view included = includedName(line); library.contains(included)) {
        addFile(included);
        markLine(number + 1, name);
      } else {
        if (!isPragmaOnce(line)) output += line;
        output += '\n';
      }
    }
  }

  void markLine(int number, std::string_view name) {
    output += fmt::format("#line {} \"{}\"\n", number, name);
  }
};

}  // namespace

std::string assemble(const ProgramSource& source,
                     const std::map<std::string_view, std::string_view>& library) {
  Assembler assembler{library};
  for (const auto& [name, value] : source.defines)
    assembler.output += fmt::format("#define {} {}\n", name, value);
  for (const std::string& file : source.files) assembler.addFile(file);
  if (!source.text.empty()) assembler.addText("text", source.text);
  return assembler.output;
}

}  // namespace warpix::opencl
