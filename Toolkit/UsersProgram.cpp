#include "Toolkit/UsersProgram.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <locale>

#include "Common/Base/Error.h"

namespace warpix {
namespace {

// Of letters, digits and these others.
bool isMadeOf(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(letter, std::locale::classic()) || others.find(letter) != std::string_view::npos;
  });
}

// An identifier, which a macro's parameters may follow.
bool isMacroName(std::string_view name) {
  const std::string_view identifier = name.substr(0, name.find('('));
  return !identifier.empty() && !std::isdigit(name[0], std::locale::classic()) && isMadeOf(identifier, "_") &&
         (identifier == name || (name.ends_with(')') && isMadeOf(name, "_(), .")));
}

std::string defineLine(const std::string& name, const std::string& value) {
  if (!isMacroName(name))
    throw Error(R"("{}" cannot be defined. Give a name such as RADIUS or SQUARE(x).)", name);
  if (value.find_first_of("\r\n") != std::string::npos || value.ends_with('\\'))
    throw Error("The value of the define {} goes on beyond its line. Write it on one.", name);
  return fmt::format("#define {} {}\n", name, value);
}

}  // namespace

UsersProgram::UsersProgram(std::string ownName, const std::string& source, const ProgramOptions& options)
    : name(std::move(ownName)), addedLines_(static_cast<int>(options.defines.size()) + 1) {
  for (const auto& [macro, value] : options.defines) text += defineLine(macro, value);
  std::string inLog = name;
  std::ranges::replace_if(
      inLog, [](char letter) { return letter == '"' || letter == '\\' || letter == '\n'; }, '_');
  text += fmt::format("#line 1 \"{}\"\n{}", inLog, source);
  for (const std::filesystem::path& folder : options.includeFolders) addIncludeFolder(folder);
}

std::string UsersProgram::withOwnPlaces(std::string log) const {
  constexpr std::string_view mark = "<kernel>:";
  for (size_t at = log.find(mark); at != std::string::npos; at = log.find(mark, at + 1)) {
    int line = 0;
    const char* end = std::from_chars(log.data() + at + mark.size(), log.data() + log.size(), line).ptr;
    if (line <= addedLines_) continue;
    const std::string place = fmt::format("{}:{}", name, line - addedLines_);
    log.replace(at, end - &log[at], place);
    at += place.size();
  }
  return log;
}

// Drivers disagree on how to quote a path, so one that would need it is named by its descriptor.
void UsersProgram::addIncludeFolder(const std::filesystem::path& folder) {
  DIR* opened = opendir(folder.c_str());
  if (opened == nullptr)
    throw Error("The include folder {} does not exist or cannot be read. Check its path.", folder.string());
  const std::shared_ptr<DIR> owner(opened, closedir);
  std::string path = std::filesystem::absolute(folder).string();
  if (!isMadeOf(path, "/_-.+")) {
    path = fmt::format("/proc/{}/fd/{}", getpid(), dirfd(opened));
    openFolders_.push_back(owner);
  }
  buildOptions += " -I " + path;
}

}  // namespace warpix
