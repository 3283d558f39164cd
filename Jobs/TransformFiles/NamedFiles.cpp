#include "Jobs/TransformFiles/NamedFiles.h"

#include <fmt/format.h>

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
  const std::optional<int> stage = stageOf(naming.path);
  if (!stage) return false;
  // A field is written beside its file, and is as much a part of it as other transforms' parameters are.
  if (found.filename() == fieldFileOf(naming.path).filename() ||
      found.filename() == fieldFileOf(stageFileIn("", *stage)))
    return true;
  if (!stageOf(found)) return false;
  // A relative name of the file's own folder meant another working folder.
  const fs::path ownName = folderOf(naming).filename();
  const fs::path givenName = given.lexically_normal().parent_path().filename();
  if (given.is_relative() && *given.begin() != ".." && (givenName.empty() || givenName == ownName))
    return true;
  // A predecessor is written first, so a younger file has replaced it.
  std::error_code unknown;
  return fs::last_write_time(found, unknown) > fs::last_write_time(naming.path, unknown);
}

// A study that moves as a whole keeps the last folders of each path. The longest such end comes first.
std::vector<fs::path> findInMovedTree(const fs::path& given, const fs::path& start) {
  constexpr ptrdiff_t longestEnd = 16;
  const fs::path normal = given.lexically_normal().relative_path();
  const std::vector<fs::path> parts(normal.begin(), normal.end());
  std::vector<fs::path> found;
  for (ptrdiff_t length = std::min(std::ssize(parts), longestEnd); length >= 2; --length) {
    fs::path end;
    for (auto part = parts.end() - length; part != parts.end(); ++part) end /= *part;
    for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
      fs::path path = folder / end;
      if (isFile(path) && !isSameFile(path.parent_path(), start)) found.push_back(std::move(path));
    }
  }
  return found;
}

// The places that a name in a file may mean.
struct Places {
  Places(const NamedFile& naming, std::string name)
      : given(std::move(name)), portable(given), file(naming.path) {
    std::ranges::replace(portable, '\\', '/');
    neighbour = naming.home / fs::path(portable).filename();
    hasNeighbour = canStandIn(neighbour, file);
    for (const fs::path& path :
         {fs::path(given), file.parent_path() / given, fs::path(portable), file.parent_path() / portable}) {
      if (isFile(path)) asWritten.push_back(path);
    }
  }

  std::string warning(const std::string& text) const {
    return fmt::format("{} names {}, which {}", file.string(), given, text);
  }
  std::string warningOfStandIn(const fs::path& taken) const {
    const char* cause = asWritten.empty() ? "is not there;" : "now belongs to another run;";
    return warning(fmt::format("{} {} is used in its place.", cause, taken.string()));
  }

  std::string given, portable;
  fs::path file, neighbour;
  bool hasNeighbour;
  std::vector<fs::path> asWritten;  // elastix takes the first
};

}  // namespace

NamedFile findNamedFile(const NamedFile& naming, const ParameterMap& keys, const std::string& key,
                        std::vector<std::string>& warnings) {
  const Places places(naming, keys.require<std::string>(key));
  const fs::path& neighbour = places.neighbour;
  if (!places.asWritten.empty()) {
    const fs::path& path = places.asWritten.front();
    if (!places.hasNeighbour) return {path, path.parent_path()};
    if (hasSameContent(path, neighbour)) return {path, naming.home};
    if (!isOfAnotherRun(path, places.portable, naming)) {
      warnings.push_back(places.warning(fmt::format(
          R"(is used, as elastix would. It differs from {}. If the folder is a copy, set ({} "{}") to use that one.)",
          neighbour.string(), key, fs::absolute(neighbour).string())));
      return {path, path.parent_path()};
    }
  }
  const std::vector<fs::path> moved =
      places.hasNeighbour ? std::vector{neighbour} : findInMovedTree(places.portable, folderOf(naming));
  if (moved.empty()) {
    keys.reject(key,
                "names a file that is not found from the working folder or from this file's. Restore that "
                "file, or write its present path here.");
  }
  warnings.push_back(places.warningOfStandIn(moved.front()));
  return {moved.front(), moved.front().parent_path()};
}

std::optional<NamedFile> findFittingFile(const NamedFile& naming, const std::string& given,
                                         const std::function<bool(const NamedFile&)>& fits,
                                         std::vector<std::string>& warnings) {
  const Places places(naming, given);
  std::vector<fs::path> candidates;
  if (places.hasNeighbour) candidates.push_back(places.neighbour);
  // An initial transform may lie in a folder within the run's.
  const fs::path name = places.portable;
  if (const fs::path within = name.parent_path().filename(); within.stem() == "initial")
    candidates.push_back(naming.home / within / name.filename());
  std::ranges::copy(places.asWritten, std::back_inserter(candidates));
  std::ranges::copy(findInMovedTree(name, folderOf(naming)), std::back_inserter(candidates));

  for (auto path = candidates.begin(); path != candidates.end(); ++path) {
    const auto isIt = [&](const fs::path& other) { return isSameFile(*path, other); };
    NamedFile file{*path, path->parent_path()};
    if (!isFile(*path) || std::any_of(candidates.begin(), path, isIt) || !fits(file)) continue;
    if (places.asWritten.empty() || !hasSameContent(*path, places.asWritten.front())) {
      warnings.push_back(places.warningOfStandIn(*path));
    } else if (places.hasNeighbour && !isIt(places.neighbour) && stageOf(*path) && stageOf(naming.path)) {
      warnings.push_back(places.warning(
          fmt::format("is used, since {} does not fit the checksum.", places.neighbour.string())));
    }
    return file;
  }
  return std::nullopt;
}

std::vector<fs::path> findListedFiles(const NamedFile& naming, const ParameterMap& keys,
                                      const std::string& key, std::vector<std::string>& warnings) {
  const std::vector<std::string> names = keys.list<std::string>(key);
  std::vector<fs::path> files;
  std::vector<bool> standsIn;
  for (const std::string& name : names) {
    const Places places(naming, name);
    standsIn.push_back(places.asWritten.empty());
    std::vector<fs::path> found =
        standsIn.back() ? findInMovedTree(places.portable, folderOf(naming)) : places.asWritten;
    if (places.hasNeighbour) found.push_back(places.neighbour);
    const auto rejectMissing = [&](const std::string& missing) {
      keys.reject(
          key,
          "names {}, which is not found from the working folder or from this file's. Restore that file, or "
          "write its present path here.",
          missing);
    };
    if (found.empty()) rejectMissing(name);
    for (size_t other = 0; other < files.size(); ++other) {
      if ((standsIn.back() || standsIn[other]) && names[other] != name &&
          isSameFile(files[other], found.front()))
        rejectMissing(standsIn.back() ? name : names[other]);
    }
    if (standsIn.back()) warnings.push_back(places.warningOfStandIn(found.front()));
    files.push_back(found.front());
  }
  return files;
}

std::optional<fs::path> lastStageFileIn(const fs::path& folder) {
  int last = -1;
  std::error_code noFolder;
  for (const fs::path& path : fs::directory_iterator(folder, noFolder)) {
    if (const int stage = stageOf(path).value_or(-1); stage > last && isFile(heldStageFileIn(folder, stage)))
      last = stage;
  }
  return last < 0 ? std::nullopt : std::optional(heldStageFileIn(folder, last));
}

}  // namespace warpix
