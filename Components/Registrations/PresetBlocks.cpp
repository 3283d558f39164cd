#include "Components/Registrations/PresetBlocks.h"

#include <algorithm>

#include "Common/Image/Space.h"
#include "Components/Keys/KeyLists.h"
#include "Components/Registrations/JobNeeds.h"
#include "Components/Registrations/PresetLevels.h"

namespace warpix {
namespace {

// At once, in a whole level or a block. A cap below the least would leave too little to match.
double mostVoxelsOf(const PresetSubject& subject) {
  constexpr VoxelCount least{256 * 256, 48 * 48 * 48};
  const double capped = static_cast<double>(subject.memoryCap) /
                        static_cast<double>(bytesPerDenseVoxel * subject.comparedCount);
  return std::clamp(capped, least.on(subject.fixed), mostDenseVoxels.on(subject.fixed));
}

// From half the overview's, down to the finest.
std::vector<double> blockSizesOf(const PresetSubject& subject, double overviewSize,
                                 std::optional<double> finestAsked) {
  std::vector<double> sizes;
  for (double size = finestSizeOf(subject.fixed, subject.moving, finestAsked); size < overviewSize;
       size *= 2) {
    // Thin axes cannot shrink for ever.
    if (voxelCountAt(subject.fixed, size) > voxelCountAt(subject.fixed, 2 * size))
      sizes.insert(sizes.begin(), size);
  }
  return sizes;
}

}  // namespace

std::optional<double> overviewSizeOf(const PresetSubject& subject) {
  if (!subject.reduce || subject.fixed.dimension > 3) return std::nullopt;
  // The moving image takes much less memory, and may be the large one in which a crop is sought.
  const auto fits = [&](double size) {
    return std::max(voxelCountAt(subject.fixed, size), voxelCountAt(subject.moving, size) / 4) <=
           mostVoxelsOf(subject);
  };
  if (fits(0)) return std::nullopt;
  double size = finestSizeOf(subject.fixed, subject.moving, {});
  for (int tries = 0; tries < 64 && !fits(size); ++tries) size *= 2;
  return size;
}

// A finest level that only a cap cuts up is fitted as it would be whole. Wider cells keep the levels before
// it from following noise, and the field of a large pair small. Few iterations reach across them.
void fitFieldBlocks(ParameterMap& stage, const PresetSubject& subject, double overviewSize,
                    std::optional<double> finestAsked) {
  const std::vector<double> sizes = blockSizesOf(subject, overviewSize, finestAsked);
  if (sizes.empty()) return;
  const auto isSmall = [&](double size) {
    return voxelCountAt(subject.fixed, size) <= mostDenseVoxels.on(subject.fixed);
  };
  std::vector<double> cells;
  std::vector<int> iterations;
  for (const double size : sizes) {
    const bool isLast = size == sizes.back();
    cells.push_back(size * (!isLast ? 4 : isSmall(size) ? 2 : isSmall(2 * size) ? 4 : 8));
    iterations.push_back(isSmall(size) ? stage.list<int>("MaximumNumberOfIterations").back()
                                       : defaultOf<int>("BlockIterations") * (isLast ? 1 : 2));
  }
  stage.set("BlockVoxelSizes", sizes);
  stage.set("BlockGridSpacing", cells);
  stage.set("BlockIterations", iterations);
  stage.set("MaximumVoxelsPerBlock", static_cast<int64_t>(mostVoxelsOf(subject)));
}

// The result stays broad: steps are smoothed over 16 voxels, and levels on which the spline's cells are not
// much wider than that are left out.
void fitSplineBlocks(ParameterMap& stage, const PresetSubject& subject, double overviewSize,
                     std::optional<double> finestAsked) {
  std::vector<double> sizes = blockSizesOf(subject, overviewSize, finestAsked);
  const double cell =
      stage.list<double>("FinalGridSpacingInVoxels").front() * subject.reduce(overviewSize).first.spacing[0];
  if (sizes.empty() || cell < 32 * sizes.back() ||
      voxelCountAt(subject.fixed, sizes.back()) <= mostDenseVoxels.on(subject.fixed))
    return;
  std::erase_if(sizes, [&](double size) { return cell < 16 * size; });
  stage.set("BlockVoxelSizes", sizes);
  stage.set("BlockUpdateSmoothingInCells", 2);
  stage.set("MaximumVoxelsPerBlock", static_cast<int64_t>(mostVoxelsOf(subject)));
}

}  // namespace warpix
