#include "Jobs/Common/OutputPlaces.h"

#include <map>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/ZarrFolders.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

fs::path identityOf(const fs::path& path) {
  std::error_code unreadable;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), unreadable);
  return unreadable ? path : resolved;
}

// A folder of DICOM slices becomes one file, and Aperio's format is not written.
fs::path resultNameFor(const fs::path& input) {
  if (lowerCase(input.extension().string()) == ".svs") return input.stem().concat(".ome.tif");
  if (kindOf(input).is("OME-Zarr")) return withoutLastSlash(input).filename();
  if (!isFolder(input)) return input.filename();
  return identityOf(input).filename().concat(isZarrFolder(input) ? ".ome.zarr" : ".mha");
}

}  // namespace

std::vector<fs::path> outputsFor(const std::vector<fs::path>& inputs, const fs::path& output) {
  const bool namesFolder = (!output.has_filename() || isFolder(output)) && !kindOf(output).is("OME-Zarr");
  if (inputs.size() == 1 && !namesFolder) return {withoutLastSlash(output)};
  if (!namesFolder && (kindOf(output).format != nullptr || isThere(output))) {
    throw Error("{} images cannot go to the one file {}. Name a folder with -o.", inputs.size(),
                output.string());
  }
  std::vector<fs::path> outputs;
  std::map<fs::path, fs::path> owners;
  for (const fs::path& input : inputs) {
    for (const fs::path& file : filesOfImage(outputs.emplace_back(output / resultNameFor(input)))) {
      const auto [owner, isNew] = owners.emplace(file, input);
      if (isNew || owner->second == input) continue;
      throw Error("{} and {} would both be written to {}. Rename one, or transform them in separate calls.",
                  owner->second.string(), input.string(), file.string());
    }
  }
  return outputs;
}

void makeFolder(const fs::path& folder) {
  std::error_code problem;
  if (!folder.empty()) fs::create_directories(folder, problem);
  if (problem) {
    throw Error("Cannot make the output folder {}: {}. Choose another with -o.", folder.string(),
                problem.message());
  }
}

}  // namespace warpix
