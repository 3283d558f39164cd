#include "Components/Transforms/KernelKeys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Common/Base/MemoryNeed.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {

SplineKernel readKernel(const ParameterMap& keys, const std::string& type, int dimension) {
  if (dimension > 3) keys.reject("Transform", "needs 2 or 3 dimensions.");
  const auto name = std::ranges::find(SplineKernel::names, type);
  if (dimension > 2 && name == SplineKernel::names.end())
    keys.reject("SplineKernelType",
                fmt::format("is not a kernel. Use {}.", fmt::join(SplineKernel::names, ", ")));
  const auto number = [&](const char* key, double fallback) {
    return keys.count(key) > 0 ? placeValues(keys, key).front() : fallback;
  };
  return {dimension == 2 ? SplineKernel::ThinPlateR2LogR
                         : static_cast<SplineKernel::Type>(name - SplineKernel::names.begin()),
          number("SplinePoissonRatio", 0.3), number("SplineRelaxationFactor", 0)};
}

void checkEquations(const ParameterMap& keys, const char* key, const SplineKernel& kernel, int64_t landmarks,
                    int dimension, int matrices) {
  constexpr double mostEquations = 30000;
  const auto equations = static_cast<double>(landmarks * kernel.blockIn(dimension));
  const std::optional<std::string> shortage =
      equations > mostEquations ? fmt::format("is above the limit of {}", mostEquations)
                                : memoryShortage(equations * equations * matrices * sizeof(double));
  if (!shortage) return;
  keys.reject(key, "gives a system of {} equations, which {}. Use fewer landmarks.", equations, *shortage);
}

}  // namespace warpix
