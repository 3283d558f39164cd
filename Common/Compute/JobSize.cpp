#include "Common/Compute/JobSize.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/ControlGroups.h"

namespace warpix {

double coreSecondsToResample(int64_t voxels) { return 35e-9 * static_cast<double>(voxels); }

double coreSecondsToFilter(int64_t values, int64_t multiplicationsEach) {
  return static_cast<double>(values) * (5e-9 + 0.05e-9 * static_cast<double>(multiplicationsEach));
}

bool isSmallJob(double coreSeconds, int cores) {
  constexpr double gpuStartSeconds = 0.33;
  // Threads wait for each other and for memory, and more than these gain next to nothing.
  constexpr int mostCores = 32;
  const double speedUp = std::pow(std::min(cores, mostCores), 0.8);
  return coreSeconds / speedUp < gpuStartSeconds;
}

bool isSmallJob(double coreSeconds) { return isSmallJob(coreSeconds, availableCores()); }

}  // namespace warpix
