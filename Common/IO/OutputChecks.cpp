#include "Common/IO/OutputChecks.h"

#include <sys/stat.h>

#include <map>
#include <optional>
#include <set>

#include "Common/IO/Companions.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ZarrFolders.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// The same through links, second mounts and file systems that ignore case.
using Identity = std::pair<dev_t, ino_t>;

// The folders on an output's path may be still to come, as in "new/../old.mha".
std::optional<Identity> identityOf(const fs::path& path) {
  std::error_code unreadable;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 && stat(fs::weakly_canonical(path, unreadable).c_str(), &status) != 0)
    return std::nullopt;
  if (!S_ISREG(status.st_mode) && !isZarrFolder(path)) return std::nullopt;
  return Identity{status.st_dev, status.st_ino};
}

bool isLoneHeader(std::string_view ending) { return ending == ".mhd" || ending == ".nhdr"; }

// A header can name any file for its pixels.
std::vector<fs::path> filesOfInput(const fs::path& input) {
  std::error_code unreadable;
  std::vector<fs::path> files{input};
  if (isZarrFolder(input)) {
    // A level goes with the image that holds it.
    for (fs::path above = fs::canonical(input, unreadable); above.has_relative_path();)
      files.push_back(above = above.parent_path());
    return files;
  }
  if (isFolder(input)) {
    for (const fs::path& file : fs::directory_iterator(input, unreadable)) {
      if (kindOf(file).is("DICOM")) files.push_back(file);
    }
    return files;
  }
  if (!isLoneHeader(kindOf(input).ending)) return filesOfImage(input);
  try {
    const std::optional<StoredPixels> stored = readHeader(input).stored;
    if (!stored) return filesOfImage(input);
    files.push_back(stored->file);
  } catch (const Error&) {  // whoever reads the image explains this
    return filesOfImage(input);
  }
  return files;
}

void checkReplaceable(const fs::path& output) {
  naming("write", output, [&] { refuseUrl(output); });
  if (kindOf(output).is("OME-Zarr")) return checkZarrReplaceable(output);
  const fs::file_status status = statusOf(output);
  // /dev/stdout is a link to a regular file if the shell redirects it.
  if (output.parent_path() != "/dev" && (!fs::exists(status) || fs::is_regular_file(status))) return;
  throw Error("{} is {}, so no result can take its place. Remove it, or choose another place for the output.",
              output.string(), fs::is_directory(status) ? "a folder" : "no regular file");
}

// Permissions do not tell: root ignores them, and file servers have their own.
void checkFolderWritable(const fs::path& folder) {
  fs::path nearest = fs::absolute(folder / ".");
  while (!isThere(nearest) && nearest.has_relative_path()) nearest = nearest.parent_path();
  naming("write to", folder.empty() ? "." : folder, [&] { const DraftFolder trial(nearest); });
}

}  // namespace

std::vector<fs::path> filesOfImage(const fs::path& path) {
  const std::string_view ending = kindOf(path).ending;
  const std::string stem = path.native().substr(0, path.native().size() - ending.size());
  if (isLoneHeader(ending)) return {path, stem + ".raw", stem + (ending == ".mhd" ? ".zraw" : ".raw.gz")};
  if (ending == ".hdr" || ending == ".img") return {path, stem + ".hdr", stem + ".img"};
  if (ending == ".hdr.gz" || ending == ".img.gz") return {path, stem + ".hdr.gz", stem + ".img.gz"};
  return {path};
}

void checkInputsSurvive(const std::vector<fs::path>& inputs, const std::vector<fs::path>& outputs) {
  std::map<Identity, fs::path> doomed;
  for (const fs::path& output : outputs) {
    for (const fs::path& file : filesOfImage(output)) {
      if (const auto identity = identityOf(file)) doomed.emplace(*identity, output);
    }
  }
  if (doomed.empty()) return;
  for (const fs::path& input : inputs) {
    for (const fs::path& file : filesOfInput(input)) {
      const auto identity = identityOf(file);
      if (!identity || !doomed.contains(*identity)) continue;
      throw Error("Writing {} would overwrite the input {}. Choose another place for the output.",
                  doomed.at(*identity).string(), input.string());
    }
  }
}

std::vector<fs::path> withoutInputs(std::vector<fs::path> files, const std::vector<fs::path>& inputs) {
  if (files.empty()) return files;
  std::set<std::optional<Identity>> needed;
  for (const fs::path& input : inputs) {
    for (const fs::path& file : filesOfInput(input)) needed.insert(identityOf(file));
  }
  needed.erase(std::nullopt);
  std::erase_if(files, [&](const fs::path& file) { return needed.contains(identityOf(file)); });
  return files;
}

void checkOutputs(const std::vector<fs::path>& inputs, const std::vector<fs::path>& outputs) {
  checkInputsSurvive(inputs, outputs);
  std::set<fs::path> folders;
  for (const fs::path& output : outputs) {
    checkReplaceable(output);
    for (const fs::path& file : filesOfImage(output)) {
      // Only the writer knows whether it compresses, and it checks again.
      const bool isDue = file != output && file.extension() != ".zraw" && !file.native().ends_with(".raw.gz");
      if (isDue && !OutputsOfOneRun::hasStandardNames()) checkCompanion(output, file);
    }
    if (folders.insert(output.parent_path()).second) checkFolderWritable(output.parent_path());
  }
}

}  // namespace warpix
