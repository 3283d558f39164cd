#include "Components/Transforms/SlidingTransform.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Image/Directions.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

Image labelBytesOf(const Source& source, int dimension, bool usesDirectionCosines) {
  const ImageInfo& info = source.info();
  if (info.geometry.dimension != dimension || info.channels != 1)
    throw Error("{} cannot label a sliding transform. Give a {}-D image with one value in each voxel.",
                source.name(), dimension);
  const Image image = source.read(info.geometry.whole());
  visitPixelType(image.pixelType(), [&](auto type) {
    for (const auto value : image.values<decltype(type)>()) {
      const auto label = static_cast<double>(value);
      if (!(label >= 0 && label <= UINT8_MAX && label == std::floor(label)))
        throw Error("{} holds the label {}. Number its regions 0, 1, 2 and so on, up to 255.", source.name(),
                    label);
    }
  });
  return convertPixels(image, PixelType::UInt8).withGeometry(asPlaced(info.geometry, usesDirectionCosines));
}

}  // namespace

SlidingLabels::SlidingLabels(const Source& image, int dimension, bool usesDirectionCosines)
    : name(image.name()),
      lookup(labelBytesOf(image, dimension, usesDirectionCosines)),
      count(std::ranges::max(lookup.image().values<uint8_t>()) + 1) {}

DisplacementGrid SlidingGrid::splineOf(int label, std::span<const double> parameters) const {
  DisplacementGrid spline{nodes, SlidingTransform::order};
  for (int64_t node = 0; node < std::ssize(axes); ++node) {
    Vector sum = Vector::Zero();
    for (int axis = 0; axis < nodes.dimension; ++axis)
      sum += axes[node].col(axis) * parameters[placeOf(label, axis, node)];
    spline.values.insert(spline.values.end(), sum.data(), sum.data() + nodes.dimension);
  }
  return spline;
}

SlidingTransform::SlidingTransform(std::shared_ptr<const SlidingGrid> grid, std::vector<double> parameters)
    : grid_(std::move(grid)), parameters_(std::move(parameters)) {
  for (int label = 0; label < labels().count; ++label)
    splines_.emplace_back("", grid_->splineOf(label, parameters_));
}

const BSplineTransform* SlidingTransform::splineAt(const Vector& point) const {
  const int label = labels().lookup.labelOf(labels().lookup.voxelAt(point));
  return label >= 0 ? &splines_[label] : nullptr;
}

Vector SlidingTransform::map(const Vector& point) const {
  const BSplineTransform* spline = splineAt(point);
  return spline != nullptr ? spline->map(point) : point;
}

Matrix SlidingTransform::spatialJacobian(const Vector& point) const {
  const BSplineTransform* spline = splineAt(point);
  return spline != nullptr ? spline->spatialJacobian(point) : Matrix::Identity();
}

void SlidingTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, name);
  writeGridKeys(keys, "Grid", grid_->nodes);
  keys.set("BSplineTransformSplineOrder", order);
  keys.set(labelsKey, labels().name);
}

size_t lengthThroughLastSliding(const TransformChain& chain) {
  size_t length = chain.links.size();
  while (length > 0 && asSliding(*chain.links[length - 1].transform) == nullptr) --length;
  return length;
}

void checkSlidingKeys(const ParameterMap& keys, int dimension) {
  if (dimension > 3) keys.reject("Transform", "needs 2 or 3 dimensions; use BSplineTransform.");
  if (keys.get("BSplineTransformSplineOrder", SlidingTransform::order) != SlidingTransform::order)
    keys.reject("BSplineTransformSplineOrder", "must be 3 for a {}.", SlidingTransform::name);
}

}  // namespace warpix
