#include "Components/Transforms/GridTransforms.h"

#include <algorithm>
#include <stdexcept>

#include "Common/Image/PixelConversion.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/SplineTaps.h"

namespace warpix {
namespace {

struct AxisSupport {
  SplineTaps taps;
  std::array<int64_t, 4> offsets;  // of the nodes, in DisplacementGrid::values
};
using Support = std::array<AxisSupport, spaceAxes>;

// Returns false where the transform is the identity.
bool findSupport(const DisplacementGrid& grid, const Vector& index, Support& support) {
  const double margin = grid.border == DisplacementGrid::Border::Clamp ? -0.5 : 0.5 * (grid.order - 1);
  int64_t stride = grid.geometry.dimension;
  for (int axis = 0; axis < grid.geometry.dimension; ++axis) {
    const int64_t last = grid.geometry.size[axis] - 1;
    if (!(index[axis] >= margin && index[axis] < static_cast<double>(last) - margin)) return false;
    auto& [taps, offsets] = support[axis];
    taps = splineTaps(grid.order, index[axis]);
    for (int tap = 0; tap <= grid.order; ++tap)
      offsets[tap] = std::clamp<int64_t>(taps.first + tap, 0, last) * stride;
    stride *= last + 1;
  }
  return true;
}

template <int Dimension, int Axis = Dimension - 1>
[[gnu::always_inline]] inline Eigen::Vector<double, Dimension> sumAlong(const double* values,
                                                                        const Support& support, int order) {
  using Displacement = Eigen::Vector<double, Dimension>;
  if constexpr (Axis < 0) {
    return Eigen::Map<const Displacement>(values);
  } else {
    const auto& [taps, offsets] = support[Axis];
    Displacement sum = Displacement::Zero();
    for (int tap = 0; tap <= order; ++tap) {
      sum += taps.weights[tap] * sumAlong<Dimension, Axis - 1>(values + offsets[tap], support, order);
    }
    return sum;
  }
}

Vector weightedSum(const DisplacementGrid& grid, const Support& support) {
  const double* values = grid.values.data();
  if (grid.geometry.dimension == 4) return sumAlong<4>(values, support, grid.order);
  if (grid.geometry.dimension == 3) {
    const Eigen::Vector3d sum = sumAlong<3>(values, support, grid.order);
    return {sum[0], sum[1], sum[2], 0};
  }
  const Eigen::Vector2d sum = sumAlong<2>(values, support, grid.order);
  return {sum[0], sum[1], 0, 0};
}

DisplacementGrid gridOfField(const Image& field, int order) {
  DisplacementGrid grid{field.geometry(), order, DisplacementGrid::Border::Clamp};
  visitPixelType(field.pixelType(), [&](auto type) {
    const auto values = field.values<decltype(type)>();
    grid.values.assign(values.begin(), values.end());
  });
  return grid;
}

}  // namespace

GridTransform::GridTransform(DisplacementGrid grid)
    : grid_(std::move(grid)), worldToIndex_(worldToIndex(grid_.geometry)) {
  const int dimension = grid_.geometry.dimension;
  if (dimension < 2 || dimension > spaceAxes || grid_.order < 0 || grid_.order > 3 ||
      std::ssize(grid_.values) != dimension * grid_.geometry.voxelCount()) {
    throw std::invalid_argument("The dimension, order and values of a DisplacementGrid do not fit together.");
  }
}

GridTransform::GridTransform(DisplacementGrid part, const Geometry& whole, const Index& start)
    : GridTransform(std::move(part)) {
  worldToIndex_ = worldToIndex(whole);
  start_ = toVector(start);
}

Vector GridTransform::map(const Vector& point) const {
  Support support;
  if (!findSupport(grid_, indexOf(point), support)) return point;
  return point + weightedSum(grid_, support);
}

Matrix GridTransform::spatialJacobian(const Vector& point) const {
  Support support;
  if (!findSupport(grid_, indexOf(point), support)) return Matrix::Identity();
  Matrix perIndex = Matrix::Zero();
  for (int axis = 0; axis < grid_.geometry.dimension; ++axis) {
    SplineTaps& taps = support[axis].taps;
    std::swap(taps.weights, taps.derivatives);
    perIndex.col(axis) = weightedSum(grid_, support);
    std::swap(taps.weights, taps.derivatives);
  }
  return Matrix::Identity() + perIndex * worldToIndex_.linear;
}

BSplineTransform::BSplineTransform(std::string name, DisplacementGrid grid)
    : GridTransform(std::move(grid)), name_(std::move(name)) {}

std::vector<double> BSplineTransform::parameters() const {
  const std::vector<double>& values = grid()->values;
  const size_t dimension = grid()->geometry.dimension;
  std::vector<double> planar;
  planar.reserve(values.size());
  for (size_t component = 0; component < dimension; ++component) {
    for (size_t at = component; at < values.size(); at += dimension) planar.push_back(values[at]);
  }
  return planar;
}

std::vector<double> interleaved(std::span<const double> parameters, int dimension) {
  const size_t nodes = parameters.size() / dimension;
  std::vector<double> values;
  values.reserve(parameters.size());
  for (size_t node = 0; node < nodes; ++node) {
    for (size_t at = node; at < parameters.size(); at += nodes) values.push_back(parameters[at]);
  }
  return values;
}

void BSplineTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, name_);
  writeGridKeys(keys, "Grid", grid()->geometry);
  keys.set("BSplineTransformSplineOrder", grid()->order);
  keys.set("UseCyclicTransform", false);
}

DeformationFieldTransform::DeformationFieldTransform(std::string fileName, const Image& field, int order)
    : GridTransform(gridOfField(field, order)), fileName_(std::move(fileName)) {}

DeformationFieldTransform::DeformationFieldTransform(std::string fileName, const Image& part, int order,
                                                     const Geometry& whole, const Index& start)
    : GridTransform(gridOfField(part, order), whole, start), fileName_(std::move(fileName)) {}

void DeformationFieldTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, "DeformationFieldTransform");
  keys.set("DeformationFieldFileName", fileName_);
  keys.set("DeformationFieldInterpolationOrder", grid()->order);
}

Image imageOf(const DisplacementGrid& field) {
  const bool fitsFloat =
      std::ranges::all_of(field.values, [](double value) { return static_cast<float>(value) == value; });
  Image image(
      {field.geometry, fitsFloat ? PixelType::Float32 : PixelType::Float64, field.geometry.dimension});
  if (fitsFloat) {
    std::ranges::copy(field.values, image.values<float>().begin());
  } else {
    std::ranges::copy(field.values, image.values<double>().begin());
  }
  return image;
}

}  // namespace warpix
