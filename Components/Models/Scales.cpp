#include "Components/Models/Scales.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "Components/Keys/KeyLists.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Transforms/FormMath.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/SeriesTransforms.h"

namespace warpix {
namespace {

constexpr double defaultScale = 100000;

std::vector<double> givenScales(const ParameterMap& keys) {
  if (keys.count("Scales") == 0) return {};
  std::vector<double> scales = finiteValues(keys, "Scales");
  if (std::ranges::min(scales) <= 0)
    keys.reject("Scales", "must be positive; a huge scale holds a parameter still.");
  return scales;
}

// Where the transform is evaluated for the points of an estimate.
std::vector<Vector> argumentsOf(const StageInputs& inputs) {
  const Geometry& fixed = inputs.fixed.geometry();
  const AffineMap toWorld = indexToWorld(fixed);
  const SampleGrid samples = countedGrid(fixed.whole(), fixed.dimension, 10000);
  std::vector<Vector> points(samples.pointCount());
  for (int64_t point = 0; point < samples.pointCount(); ++point)
    points[point] = inputs.argumentAt(toWorld(toVector(samples.indexOf(point))));
  return points;
}

// The mean of (x - centre)^2 per axis over the fixed image.
Vector meanSquaredLever(const StageInputs& inputs, const Vector& centre) {
  const std::vector<Vector> points = argumentsOf(inputs);
  Vector sum = Vector::Zero();
  for (const Vector& point : points) sum += (point - centre).cwiseAbs2();
  return sum / static_cast<double>(points.size());
}

// Where a parameter moves nothing, as across a single slice, a step would divide noise by zero.
std::vector<double> withoutZeros(std::vector<double> scales) {
  const double largest = std::ranges::max(scales);
  std::ranges::replace_if(
      scales, [&](double scale) { return scale <= 1e-12 * largest; }, largest > 0 ? largest : defaultScale);
  return scales;
}

// The mean squared motion per unit of each angle or matrix entry, at the identity.
std::vector<double> estimatedScales(LinearKind kind, int dimension, const Vector& lever) {
  std::vector<double> scales;
  if (kind == LinearKind::Affine) {
    for (int entry = 0; entry < dimension * dimension; ++entry) scales.push_back(lever[entry % dimension]);
  } else if (dimension == 2) {
    scales = {lever.x() + lever.y()};
  } else {
    scales = {lever.y() + lever.z(), lever.x() + lever.z(), lever.x() + lever.y()};
  }
  return withoutZeros(scales);
}

// Here each value of Scales replaces one default, however few are given.
std::vector<double> similarityScales(const ParameterMap& keys, const StageInputs& inputs, const Pose& pose) {
  const int dimension = inputs.fixed.geometry().dimension;
  const auto inOrder = [&](double scale, const std::vector<double>& turn) {
    return dimension == 2 ? std::vector{scale, turn[0], 1.0, 1.0}
                          : std::vector{turn[0], turn[1], turn[2], 1.0, 1.0, 1.0, scale};
  };
  if (setting<bool>(keys, "AutomaticScalesEstimation")) {
    const Vector lever = meanSquaredLever(inputs, pose.centre);
    std::vector<double> turn = estimatedScales(LinearKind::Euler, dimension, lever);
    for (double& scale : turn) scale *= dimension == 2 ? 1 : 4;  // a versor is half its angle
    return inOrder(lever.sum() > 0 ? lever.sum() : defaultScale, turn);
  }
  std::vector<double> scales = inOrder(defaultScale / 10, std::vector(3, defaultScale));
  const std::vector<double> given = givenScales(keys);
  std::copy_n(given.begin(), std::min(given.size(), scales.size()), scales.begin());
  return scales;
}

}  // namespace

std::vector<double> parameterScales(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs,
                                    const Pose& pose) {
  if (kind == LinearKind::Similarity) return similarityScales(keys, inputs, pose);
  const int dimension = inputs.fixed.geometry().dimension;
  std::vector<double> scales;
  if (kind != LinearKind::Translation) {
    const size_t leading =
        kind == LinearKind::Euler ? EulerTransform::angleCount(dimension) : dimension * dimension;
    if (setting<bool>(keys, "AutomaticScalesEstimation")) {
      scales = estimatedScales(kind, dimension, meanSquaredLever(inputs, pose.centre));
    } else {
      scales = givenScales(keys);
      if (scales.empty()) scales = {defaultScale};
      if (scales.size() == leading + dimension) return scales;
      if (scales.size() != 1) {
        keys.reject("Scales", "has {} values; this transform needs 1, or {} for one per parameter.",
                    scales.size(), leading + dimension);
      }
      scales.resize(leading, scales.front());
    }
  }
  scales.insert(scales.end(), dimension, 1.0);
  return scales;
}

std::vector<double> formScales(int parametrisation, const ParameterMap& keys, const StageInputs& inputs,
                               const Pose& pose) {
  const int dimension = inputs.fixed.geometry().dimension;
  const Vector lever = meanSquaredLever(inputs, pose.centre);
  std::vector<double> scales = estimatedScales(LinearKind::Affine, dimension, lever);
  if (parametrisation != math::ParametersAreLogarithms) {
    const std::vector<double> ofColumn =
        std::exchange(scales, estimatedScales(LinearKind::Euler, dimension, lever));
    for (int axis = 0; axis < dimension; ++axis)
      scales.push_back(ofColumn[math::shearedRow(parametrisation, axis)]);
    scales.insert(scales.end(), ofColumn.begin(), ofColumn.begin() + dimension);
  }
  scales.insert(scales.end(), dimension, 1.0);
  if (keys.count("Scales") == 0) return scales;
  const std::vector<double> given = finiteValues(keys, "Scales");
  if (given.size() != scales.size()) {
    keys.reject("Scales", "has {} values; this transform needs {}, of which -1 keeps the estimate, or none.",
                given.size(), scales.size());
  }
  std::ranges::transform(given, scales, scales.begin(),
                         [](double own, double estimate) { return own > 0 ? own : estimate; });
  return scales;
}

std::optional<std::vector<double>> givenWeightScales(const ParameterMap& keys, size_t count) {
  if (setting<bool>(keys, "AutomaticScalesEstimation")) return std::nullopt;
  std::vector<double> scales = givenScales(keys);
  if (!scales.empty() && scales.size() != count)
    keys.reject("Scales", "has {} values; give one for each of the {} SubTransforms, or none.", scales.size(),
                count);
  scales.resize(count, 1.0);
  return scales;
}

// The mean squared motion per unit of each weight, where all are equal.
std::vector<double> estimatedWeightScales(const StageInputs& inputs, bool normalises) {
  const std::vector<SubTransform>& parts = inputs.subTransforms;
  const std::vector<Vector> points = argumentsOf(inputs);
  std::vector<double> scales(parts.size());
  std::vector<Vector> shifts(parts.size());
  for (const Vector& point : points) {
    Vector common = Vector::Zero();
    for (size_t i = 0; i < parts.size(); ++i) {
      shifts[i] = parts[i].chain.map(point) - point;
      if (normalises) common += shifts[i] / static_cast<double>(parts.size());
    }
    for (size_t i = 0; i < parts.size(); ++i)
      scales[i] += (shifts[i] - common).squaredNorm() / static_cast<double>(points.size());
  }
  return withoutZeros(scales);
}

std::vector<double> stackScales(LinearKind kind, const ParameterMap& keys, const StageInputs& frame,
                                const Vector& centre, int64_t frames) {
  const int dimension = frame.fixed.geometry().dimension;
  const int leading = parameterCountOf(kind, dimension) - dimension;
  std::vector<double> own(leading + dimension, 1.0);
  if (leading > 0) {
    const bool byOldName = setting<bool>(keys, "AutomaticScalesEstimationStackTransform");
    const std::vector<double> given = givenScales(keys);
    if (setting<bool>(keys, "AutomaticScalesEstimation") || byOldName) {
      std::ranges::copy(estimatedScales(kind, dimension, meanSquaredLever(frame, centre)), own.begin());
    } else if (given.size() <= 1) {
      const double scale = given.empty() ? defaultScale / 10 : given.front();
      std::fill_n(own.begin(), leading, scale);
      if (kind == LinearKind::Affine && dimension == 3) own.back() = scale;  // as in elastix
    } else if (given.size() == own.size() || given.size() == own.size() * frames) {
      own = given;
    } else {
      keys.reject("Scales", "has {} values; this stack needs 1, {} for those of a frame, or {} for all.",
                  given.size(), own.size(), own.size() * frames);
    }
  }
  std::vector<double> all((leading + dimension) * frames);
  for (size_t i = 0; i < all.size(); ++i) all[i] = own[i % own.size()];
  return all;
}

}  // namespace warpix
