#include "Components/Transforms/NamedFiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool isFile(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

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
  int stage = 0;
  if (std::from_chars(name.data() + stem.size(), name.data() + name.size(), stage).ec != std::errc{}) {
    return std::nullopt;
  }
  return stage;
}

// Every result folder uses the same names. Stage N follows stage N - 1 of its own folder, so a name with
// another number is the -t0 of a different run, and the namesake here is not that file.
bool canStandIn(const fs::path& neighbour, const fs::path& naming) {
  if (!isFile(neighbour) || isSameFile(neighbour, naming)) return false;
  const std::optional<int> stage = stageOf(neighbour);
  const std::optional<int> namingStage = stageOf(naming);
  return !stage || !namingStage || int64_t{*stage} + 1 == *namingStage;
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

  for (const fs::path& path : {fs::path(given), folder / given, fs::path(portable), folder / portable}) {
    if (!isFile(path)) continue;
    if (hasNeighbour && hasSameContent(path, neighbour)) return {path, naming.home};
    if (hasNeighbour) {
      warnings.push_back(fmt::format(
          "{} names {}, which is used, as elastix would. It differs from {}. If the folder is a copy, set "
          "({} "
          "\"{}\") to use that one.",
          naming.path.string(), path.string(), neighbour.string(), key, fs::absolute(neighbour).string()));
    }
    return {path, path.parent_path()};
  }
  if (!hasNeighbour) {
    keys.reject(key,
                fmt::format("names \"{}\", which is not found from the working folder or from this file's. "
                            "Restore that file, or write its present path here.",
                            given));
  }
  warnings.push_back(fmt::format("{} names {}, which is not there; {} is used in its place.",
                                 naming.path.string(), given, neighbour.string()));
  return {neighbour, naming.home};
}

}  // namespace warpix
