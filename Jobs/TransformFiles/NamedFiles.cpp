#include "Jobs/TransformFiles/NamedFiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool isSameFile(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent);
}

bool hasSameContent(const fs::path& one, const fs::path& other) {
  if (isSameFile(one, other)) return true;
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

// The N of TransformParameters.N.txt and its relatives.
std::optional<int> stageOf(const fs::path& path) {
  constexpr std::string_view stem = "TransformParameters.";
  const std::string name = path.filename().string();
  if (!name.starts_with(stem) || name.ends_with(".dat")) return std::nullopt;
  return leadingNumber<int>(name.substr(stem.size()));
}

// Every result folder uses the same names. Stage N follows stage N - 1 of its own folder, so a name with
// another number is the -t0 of a different run, and the namesake here is not that file.
bool canStandIn(const fs::path& neighbour, const fs::path& naming) {
  if (!isFile(neighbour) || isSameFile(neighbour, naming)) return false;
  const std::optional<int> stage = stageOf(neighbour);
  const std::optional<int> namingStage = stageOf(naming);
  return !stage || !namingStage || int64_t{*stage} + 1 == *namingStage;
}

fs::path folderOf(const NamedFile& file) {
  return fs::absolute(file.home / file.path.filename()).lexically_normal().parent_path();
}

// Whether stage N - 1, or field N, beside the naming file is the one meant, although `found` has the name
// that it gives.
bool isOfAnotherRun(const fs::path& found, const fs::path& given, const NamedFile& naming) {
  const bool isOwnField = found.filename() == fieldFileOf(naming.path).filename();
  if (!(stageOf(found) || isOwnField) || !stageOf(naming.path)) return false;
  // A relative name of the file's own folder meant another working folder.
  const fs::path ownName = folderOf(naming).filename();
  const fs::path givenName = given.lexically_normal().parent_path().filename();
  if (given.is_relative() && *given.begin() != ".." && (givenName.empty() || givenName == ownName))
    return true;
  // A predecessor is written first, so a younger file has replaced it.
  std::error_code unknown;
  return fs::last_write_time(found, unknown) > fs::last_write_time(naming.path, unknown);
}

// A study that moves as a whole keeps the last folders of each path. The longest such end wins.
std::optional<fs::path> findInMovedTree(const fs::path& given, const fs::path& start) {
  constexpr ptrdiff_t longestEnd = 16;
  const fs::path normal = given.lexically_normal().relative_path();
  const std::vector<fs::path> parts(normal.begin(), normal.end());
  for (ptrdiff_t length = std::min(std::ssize(parts), longestEnd); length >= 2; --length) {
    fs::path end;
    for (auto part = parts.end() - length; part != parts.end(); ++part) end /= *part;
    for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
      fs::path path = folder / end;
      if (isFile(path) && !isSameFile(path.parent_path(), start)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace

NamedFile findNamedFile(const NamedFile& naming, const ParameterMap& keys, const std::string& key,
                        std::vector<std::string>& warnings) {
  const auto given = keys.require<std::string>(key);
  std::string portable = given;
  std::ranges::replace(portable, '\\', '/');
  const fs::path folder = naming.path.parent_path();
  const fs::path neighbour = naming.home / fs::path(portable).filename();
  const bool hasNeighbour = canStandIn(neighbour, naming.path);
  const auto warn = [&](const std::string& text) {
    warnings.push_back(fmt::format("{} names {}, which {}", naming.path.string(), given, text));
  };

  for (const fs::path& path : {fs::path(given), folder / given, fs::path(portable), folder / portable}) {
    if (!isFile(path)) continue;
    if (!hasNeighbour) return {path, path.parent_path()};
    if (hasSameContent(path, neighbour)) return {path, naming.home};
    if (isOfAnotherRun(path, portable, naming)) {
      warn(fmt::format("now belongs to another run; {} is used in its place.", neighbour.string()));
      return {neighbour, naming.home};
    }
    warn(fmt::format(
        R"(is used, as elastix would. It differs from {}. If the folder is a copy, set ({} "{}") to use that one.)",
        neighbour.string(), key, fs::absolute(neighbour).string()));
    return {path, path.parent_path()};
  }
  const std::optional<fs::path> moved =
      hasNeighbour ? neighbour : findInMovedTree(portable, folderOf(naming));
  if (!moved) {
    keys.reject(key,
                "names a file that is not found from the working folder or from this file's. Restore that "
                "file, or write its present path here.");
  }
  warn(fmt::format("is not there; {} is used in its place.", moved->string()));
  return {*moved, moved->parent_path()};
}

std::optional<fs::path> lastStageFileIn(const fs::path& folder) {
  int last = -1;
  std::error_code noFolder;
  for (const fs::path& path : fs::directory_iterator(folder, noFolder)) {
    if (const int stage = stageOf(path).value_or(-1); stage > last && isFile(stageFileIn(folder, stage)))
      last = stage;
  }
  return last < 0 ? std::nullopt : std::optional(stageFileIn(folder, last));
}

}  // namespace warpix
