#include "Components/Models/InitialPose.h"

#include <fmt/format.h>

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Image/Bounds.h"
#include "Components/Keys/KeyLists.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

constexpr auto methodKey = "AutomaticTransformInitializationMethod";
constexpr auto searchingMethod = "Robust";

// The fixed or the moving image.
struct Side {
  std::string_view name;
  const Image& image;
  std::optional<Mask> mask;
};

// The grid of the image, or of its mask's bounding box.
Geometry extentOf(const Side& side) {
  if (!side.mask) return side.image.geometry();
  const std::optional<Region> box = side.mask->boundingBox();
  if (!box) throw Error("The {} mask is empty: all its voxels are 0. Give another mask, or none.", side.name);
  return side.mask->geometry().cropped(*box);
}

Vector geometricalCentre(LinearKind kind, const Side& side) {
  const Geometry extent = extentOf(side);
  if (kind != LinearKind::Translation) return centreOf(extent);
  // elastix puts this one half a voxel further along each axis.
  Vector index = toVector(extent.size) / 2;
  index.tail(spaceAxes - extent.dimension).setZero();
  return indexToWorld(extent)(index);
}

struct Moments {
  double mass = 0;
  Vector first = Vector::Zero();  // in voxels
};

void readRow(const Image& image, const Index& start, int64_t step, std::vector<double>& row) {
  int64_t offset = 0;
  for (int axis = maxAxes - 1; axis >= 0; --axis) offset = offset * image.geometry().size[axis] + start[axis];
  visitPixelType(image.pixelType(), [&](auto type) {
    const auto* values = image.values<decltype(type)>().data() + offset;
    for (int64_t at = 0; at < std::ssize(row); ++at) row[at] = static_cast<double>(values[at * step]);
  });
}

// The mean position, in the world, of the voxels of `samples` inside the mask, weighted by their values.
// With a threshold, voxels that reach it weigh 1 and others 0. Non-finite voxels are left out.
// Nothing if the weights sum to zero.
std::optional<Vector> centreOfGravity(const Image& image, const SampleGrid& samples,
                                      const std::optional<Mask>& mask, std::optional<double> threshold) {
  const AffineMap toWorld = indexToWorld(image.geometry());
  const Vector step = Vector::UnitX() * static_cast<double>(samples.step[0]);
  // A sum per row, added in order, gives the same bits at any thread count.
  std::vector<Moments> rows(samples.pointCount() / samples.count[0]);
  parallelFor(std::ssize(rows), ceilDiv(1 << 14, samples.count[0]), [&](int64_t begin, int64_t end) {
    std::vector<double> values(samples.count[0]);
    for (int64_t row = begin; row < end; ++row) {
      const Index start = samples.indexOf(row * samples.count[0]);
      readRow(image, start, samples.step[0], values);
      Moments sum;
      Vector index = toVector(start) - step;
      for (const double value : values) {
        index += step;
        if (!std::isfinite(value) || (mask && !mask->contains(toWorld(index)))) continue;
        const double weight = threshold ? static_cast<double>(value >= *threshold) : value;
        sum.mass += weight;
        sum.first += weight * index;
      }
      rows[row] = sum;
    }
  });
  Moments total;
  for (const Moments& row : rows) {
    total.mass += row.mass;
    total.first += row.first;
  }
  const Vector centre = toWorld(total.first / total.mass);
  return centre.allFinite() ? std::optional(centre) : std::nullopt;
}

SampleGrid gravitySamples(LinearKind kind, const ParameterMap& keys, const Side& side) {
  const Geometry& grid = side.image.geometry();
  const std::optional<Region> region = side.mask ? side.mask->boundingBoxOn(grid) : grid.whole();
  if (!region) {
    throw Error("The {0} mask is empty or lies outside the {0} image. Give a mask that covers it, or none.",
                side.name);
  }
  if (kind != LinearKind::Affine) return regularGrid(*region, {});
  constexpr auto countKey = "NumberOfSamplesForCenteredTransformInitialization";
  const auto wanted = setting<int64_t>(keys, countKey);
  if (wanted < 1) keys.reject(countKey, "must be at least 1.");
  return countedGrid(*region, grid.dimension, wanted);
}

Vector gravityCentre(LinearKind kind, const ParameterMap& keys, const Side& side) {
  std::optional<double> threshold;
  if (kind == LinearKind::Affine && setting<bool>(keys, "CenterOfGravityUsesLowerThreshold")) {
    threshold = setting<double>(keys, "LowerThresholdForCenterGravity");
  }
  const auto centre = centreOfGravity(side.image, gravitySamples(kind, keys, side), side.mask, threshold);
  if (centre) return *centre;
  const std::string cause =
      threshold ? fmt::format("no voxel reaches LowerThresholdForCenterGravity, {}", *threshold)
                : "its voxels sum to 0";
  keys.reject(methodKey, "finds no centre in the {} image{}: {}. Use \"GeometricalCenter\".", side.name,
              side.mask ? " under its mask" : "", cause);
}

Pose joinTops(const ParameterMap& keys, const Side& fixed, const Side& moving) {
  if (fixed.image.geometry().dimension != 3)
    keys.reject(methodKey, R"(needs 3-D images; use "GeometricalCenter".)");
  const auto boxOf = [](const Side& side) {
    const Geometry extent = extentOf(side);
    return Bounds{Vector::Zero(), toVector(extent.size) - Vector::UnitW()}.mapped(indexToWorld(extent));
  };
  const Bounds from = boxOf(fixed);
  const Bounds to = boxOf(moving);
  Pose pose{from.centre(), to.centre() - from.centre()};
  pose.translation.z() = to.high.z() - from.high.z();
  return pose;
}

Pose joinOrigins(const Geometry& fixed, const Geometry& moving) {
  const Vector translation = indexToWorld(moving).offset - indexToWorld(fixed).offset;
  return {centreOf(moving) - translation, translation};
}

Pose automaticPose(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs, Log& log) {
  const bool usesMasks = kind != LinearKind::Euler && kind != LinearKind::Similarity;
  const Side fixed{"fixed", inputs.fixed, usesMasks ? inputs.fixedMask : std::nullopt};
  const Side moving{"moving", inputs.moving, usesMasks ? inputs.movingMask : std::nullopt};
  const auto method = setting<std::string>(keys, methodKey);
  const bool isAffine = kind == LinearKind::Affine;
  const bool byGravity = method == "CenterOfGravity";
  if (isAffine && method == "Origins") return joinOrigins(inputs.fixed.geometry(), inputs.moving.geometry());
  if (isAffine && method == "GeometryTop") return joinTops(keys, fixed, moving);
  if (!byGravity && method != "GeometricalCenter" && method != searchingMethod) {
    log.warning(R"({}: this transform has no {} "{}", so "GeometricalCenter" is used. It also has {}.)",
                keys.source(), methodKey, method,
                isAffine ? R"("CenterOfGravity", "Origins", "GeometryTop" and "Robust")"
                         : R"("CenterOfGravity" and "Robust")");
  }
  const Vector from = byGravity ? gravityCentre(kind, keys, fixed) : geometricalCentre(kind, fixed);
  const Vector to = byGravity ? gravityCentre(kind, keys, moving) : geometricalCentre(kind, moving);
  return {from, to - from};
}

std::optional<Vector> completeVector(const ParameterMap& keys, const std::string& key, int dimension,
                                     Log& log) {
  if (keys.has(key) && static_cast<int>(keys.count(key)) < dimension) {
    log.warning("{}: {} is ignored, because it needs {} values.", keys.source(), key, dimension);
    return std::nullopt;
  }
  return findVector(keys, key, dimension);
}

bool startsAutomatically(const ParameterMap& keys, const StageInputs& inputs) {
  return setting<bool>(keys, "AutomaticTransformInitialization") && inputs.initial.links.empty();
}

}  // namespace

bool asksForSearch(const ParameterMap& keys) {
  return setting<bool>(keys, "AutomaticTransformInitialization") &&
         setting<std::string>(keys, methodKey) == searchingMethod;
}

bool seeksStart(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs) {
  if (!asksForSearch(keys)) return false;
  if (inputs.initial.links.empty()) return true;
  // Earlier stages may have lacked the freedom to find the pose. This one must be able to undo them.
  const std::optional<AffineMap> before = inputs.initial.affine();
  if (!inputs.isInitialSought || !before || inputs.combination != Combination::Compose) return false;
  const int dimension = inputs.fixed.geometry().dimension;
  Matrix squares = before->linear.transpose() * before->linear;
  if (kind == LinearKind::Similarity) squares.leftCols(dimension) /= squares(0, 0);
  return kind == LinearKind::Affine ||
         (kind == LinearKind::Translation ? before->linear : squares).isIdentity(1e-5);
}

std::optional<Vector> givenCentre(const ParameterMap& keys, const Geometry& fixed, Log& log) {
  std::optional<Vector> centre = completeVector(keys, "CenterOfRotationPoint", fixed.dimension, log);
  if (const auto index = completeVector(keys, "CenterOfRotation", fixed.dimension, log)) {
    centre = indexToWorld(fixed)(*index);
  }
  if (!centre) return std::nullopt;
  const Eigen::Array4d index = worldToIndex(fixed)(*centre).array() + 0.5;
  const bool isDetector = fixed.dimension == 3 && fixed.size[2] == 1;  // which turns about the volume
  if (!isDetector && ((index < 0).any() || (index > toVector(fixed.size).array()).any())) {
    log.warning("{}: the centre of rotation lies outside the fixed image.", keys.source());
  }
  return centre;
}

Pose initialPose(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs, Log& log) {
  const bool translates = startsAutomatically(keys, inputs);
  if (kind == LinearKind::Translation)
    return translates ? Pose{.translation = automaticPose(kind, keys, inputs, log).translation} : Pose{};
  const std::optional<Vector> centre = givenCentre(keys, inputs.fixed.geometry(), log);
  Pose pose = translates || !centre ? automaticPose(kind, keys, inputs, log) : Pose{};
  if (!translates) pose.translation.setZero();
  pose.centre = inputs.argumentAt(centre.value_or(pose.centre));
  return pose;
}

}  // namespace warpix
