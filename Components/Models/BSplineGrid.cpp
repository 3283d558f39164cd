#include "Components/Models/BSplineGrid.h"

#include <fmt/format.h>

#include <cmath>
#include <mutex>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Base/Parallel.h"
#include "Common/Image/Bounds.h"
#include "Components/Keys/KeyLists.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

constexpr auto voxelsKey = "FinalGridSpacingInVoxels";
constexpr auto physicalKey = "FinalGridSpacingInPhysicalUnits";
constexpr auto scheduleKey = "GridSpacingSchedule";
constexpr double maxParameters = 250e6;    // 2 GB for each copy in double
constexpr double bytesPerParameter = 112;  // the growth of the peak in a whole registration

const char* spacingKey(const ParameterMap& keys) { return keys.has(voxelsKey) ? voxelsKey : physicalKey; }

Vector finalSpacing(const ParameterMap& keys, const Geometry& fixed) {
  const bool inVoxels = keys.has(voxelsKey);
  if (inVoxels && keys.has(physicalKey)) {
    keys.reject(voxelsKey, "cannot be given together with {}; remove one of them.", physicalKey);
  }
  Vector spacing = Vector::Ones();
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const auto value =
        keys.perLevel<double>("Transform0", spacingKey(keys), axis, defaultOf<double>(physicalKey));
    if (!(value > 0 && value <= largestPlaceValue))
      keys.reject(spacingKey(keys), fmt::format("must be positive, and at most {}.", largestPlaceValue));
    spacing[axis] = inVoxels ? value * fixed.spacing[axis] : value;
  }
  return spacing;
}

std::vector<Vector> spacingFactors(const ParameterMap& keys, int dimension, int levels) {
  std::vector<Vector> factors(levels);
  for (int level = 0; level < levels; ++level) factors[level].fill(std::ldexp(1.0, levels - 1 - level));
  if (!keys.has(scheduleKey)) return factors;
  const std::vector<double> given = finiteValues(keys, scheduleKey);
  const bool isPerAxis = std::ssize(given) == int64_t{levels} * dimension;
  if (!isPerAxis && std::ssize(given) != levels) {
    keys.reject(scheduleKey, "has {} values; {} resolutions of a {}-D image need {} or {}.", given.size(),
                levels, dimension, levels, levels * dimension);
  }
  for (int at = 0; at < levels * dimension; ++at) {
    const double factor = given[isPerAxis ? at : at / dimension];
    if (factor <= 0) keys.reject(scheduleKey, "must be positive.");
    factors[at / dimension][at % dimension] = factor;
  }
  return factors;
}

Index nodeCounts(const ParameterMap& keys, const Geometry& fixed, const Vector& spacing, int order) {
  Vector counts = Vector::Ones();
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    counts[axis] =
        std::ceil(static_cast<double>(fixed.size[axis]) * fixed.spacing[axis] / spacing[axis]) + order;
  }
  checkParameterCount(keys, counts.prod() * fixed.dimension, fixed);
  Index size{1, 1, 1, 1, 1};
  for (int axis = 0; axis < fixed.dimension; ++axis) size[axis] = static_cast<int64_t>(counts[axis]);
  return size;
}

Bounds mappedBorder(const Geometry& fixed, const TransformChain& chain, const AffineMap& toFrame) {
  const AffineMap toWorld = indexToWorld(fixed);
  Bounds bounds;
  std::mutex mutex;
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    SampleGrid faces{.count = fixed.size};
    faces.count[axis] = 2;
    faces.step[axis] = fixed.size[axis] - 1;
    parallelFor(faces.pointCount(), 1024, [&](int64_t begin, int64_t end) {
      Bounds part;
      for (int64_t at = begin; at < end; ++at)
        part.include(toFrame(chain.map(toWorld(toVector(faces.indexOf(at))))));
      const std::scoped_lock lock(mutex);
      bounds.include(part.low);
      bounds.include(part.high);
    });
  }
  return bounds;
}

// The box that the grid must cover, in a frame with the fixed image's origin and axes, in world units.
// `stretch` compares it with the image.
struct Cover {
  Vector centre;
  Vector stretch = Vector::Ones();
};

Cover coverOf(const StageInputs& inputs, const AffineMap& frame) {
  const Geometry& fixed = inputs.fixed.geometry();
  const Vector voxel = Eigen::Map<const Vector>(fixed.spacing.data());
  const Vector extent = (toVector(fixed.size) - Vector::Ones()).cwiseProduct(voxel);
  if (inputs.combination != Combination::Compose || inputs.initial.links.empty()) return {extent / 2};

  const AffineMap toFrame = frame.inverse();
  const std::optional<AffineMap> affine = inputs.initial.affine();
  const Bounds box = affine ? Bounds{Vector::Zero(), extent}.mapped(toFrame.after(*affine).after(frame))
                            : mappedBorder(fixed, inputs.initial, toFrame);
  Cover cover{box.centre()};
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const double length = box.high[axis] - box.low[axis];
    cover.stretch[axis] = extent[axis] > 0 ? length / extent[axis] : 1 + length / voxel[axis];
    if (!(cover.stretch[axis] > 1e-9 && cover.stretch[axis] < 1e9)) {
      throw Error(
          "The initial transform scales axis {} of the fixed image by {:.3g}, so no B-spline grid can "
          "cover it. Check the previous stage or the -t0 file.",
          axis, cover.stretch[axis]);
    }
  }
  return cover;
}

}  // namespace

std::vector<Geometry> bsplineGridsPerLevel(const ParameterMap& keys, const StageInputs& inputs, int levels,
                                           int order) {
  const Geometry& fixed = inputs.fixed.geometry();
  const Vector finest = finalSpacing(keys, fixed);
  const std::vector<Vector> factors = spacingFactors(keys, fixed.dimension, levels);
  const AffineMap frame{directionOf(fixed), indexToWorld(fixed).offset};
  const Cover cover = coverOf(inputs, frame);

  std::vector<Geometry> grids;
  for (const Vector& factor : factors) {
    Geometry& grid = grids.emplace_back(fixed);
    // The stretch cancels in the counts. Leaving it out keeps rounding noise from adding a node.
    grid.size = nodeCounts(keys, fixed, finest.cwiseProduct(factor), order);
    const Vector spacing = finest.cwiseProduct(factor).cwiseProduct(cover.stretch);
    const Vector origin =
        frame(cover.centre - (toVector(grid.size) - Vector::Ones()).cwiseProduct(spacing) / 2);
    std::copy_n(spacing.data(), fixed.dimension, grid.spacing.begin());
    std::copy_n(origin.data(), fixed.dimension, grid.origin.begin());
  }
  return grids;
}

void makeCyclic(std::vector<Geometry>& grids, const ParameterMap& keys, const Geometry& fixed, int order,
                Log& log) {
  const int axis = fixed.dimension - 1;
  const double period = static_cast<double>(fixed.size[axis]) * fixed.spacing[axis];
  bool isTooCoarse = false;
  for (Geometry& grid : grids) {
    const auto fitting = static_cast<int64_t>(period / grid.spacing[axis] + 1e-9);
    isTooCoarse = isTooCoarse || fitting <= order;
    grid.size[axis] = std::max<int64_t>(fitting, order + 1);
    grid.spacing[axis] = period / static_cast<double>(grid.size[axis]);
    grid.origin[axis] = fixed.origin[axis] + (grid.spacing[axis] - fixed.spacing[axis]) / 2;
  }
  if (!isTooCoarse) return;
  log.warning(
      "{}: a cyclic B-spline of order {} needs {} control points in time. It gets them, although the "
      "grid spacing gives fewer in a period of {}.",
      keys.source(), order, order + 1, period);
}

void checkParameterCount(const ParameterMap& keys, double parameters, const Geometry& fixed) {
  const std::optional<std::string> shortage =
      parameters <= maxParameters ? memoryShortage(bytesPerParameter * parameters)
                                  : fmt::format("is beyond the limit of {:.3g}", maxParameters);
  if (!shortage) return;
  const std::string with = keys.has(scheduleKey) ? fmt::format("with {} ", scheduleKey) : "";
  keys.reject(
      spacingKey(keys),
      fmt::format(
          "{}gives a B-spline of {:.3g} parameters on this {} image, which {}. Choose a wider spacing.", with,
          parameters, fixed.sizeText(), *shortage));
}

}  // namespace warpix
