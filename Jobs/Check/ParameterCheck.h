#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "warpix/Geometry.h"

namespace warpix {

// What can be said of a parameter file without running it.
struct ParameterCheck {
  std::string verdict{};                // such as "will run on 3-D images"
  std::vector<std::string> problems{};  // it runs if there are none
  std::vector<std::string> extraInputs{}, notes{}, unknownKeys{}, unusedKeys{}, defaults{};
};

// Without the fixed image's grid, the file is planned on made-up ones. A transform file is read with its
// chain.
ParameterCheck checkParameterFile(const std::filesystem::path& path, const std::optional<Geometry>& fixed);

std::string reportOf(const std::filesystem::path& path, const ParameterCheck& check);

class ParameterMap;

// Of a size that suits the file's B-spline, so that no limit of real images is met.
Geometry madeUpGrid(const ParameterMap& keys, int dimension);

}  // namespace warpix
