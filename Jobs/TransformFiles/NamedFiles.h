#pragma once

// Finds the files that a transform file names, after its folder has been moved or copied.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

struct NamedFile {
  std::filesystem::path path;
  // Where the user keeps this file: its own folder, or one that holds an identical copy.
  std::filesystem::path home;
};

// Looks for the value of `key` in the working folder, then relative to the naming file, as elastix does,
// then by its bare name beside that file, and last in the folders above. Passes over a file that is evidently
// another run's. Warns whenever the choice is not elastix's, or may be the wrong one.
NamedFile findNamedFile(const NamedFile& naming, const ParameterMap& keys, const std::string& key,
                        std::vector<std::string>& warnings);

// The first of all those places whose file `fits`, starting beside the naming file. Warns likewise.
std::optional<NamedFile> findFittingFile(const NamedFile& naming, const std::string& given,
                                         const std::function<bool(const NamedFile&)>& fits,
                                         std::vector<std::string>& warnings);

// The files that a key lists. Results of several runs have the same bare name, so that comes last here, and
// no file stands in for two.
std::vector<std::filesystem::path> findListedFiles(const NamedFile& naming, const ParameterMap& keys,
                                                   const std::string& key,
                                                   std::vector<std::string>& warnings);

// Nothing unless this is a folder with a TransformParameters.N.txt.
std::optional<std::filesystem::path> lastStageFileIn(const std::filesystem::path& folder);

}  // namespace warpix
