#pragma once

// MultiBSplineTransformWithNormal (Delmon et al. 2013): a cubic B-spline for each label of an image, so that
// organs can slide along each other. At a node all labels share the motion along the normal of the nearest
// border, and each has its own along the tangents. Beyond the image it is the identity.

#include "Common/Image/Source.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LabelNormals.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct SlidingLabels {
  // Throws Error unless the image holds labels from 0 to 255.
  SlidingLabels(const Source& image, int dimension, bool usesDirectionCosines);

  std::string name;
  LabelLookup lookup;
  int count;  // from 0 to the highest
};

// All but the parameters.
struct SlidingGrid {
  std::shared_ptr<const SlidingLabels> labels;
  Geometry nodes;
  std::vector<Matrix> axes = localAxesOf(labels->lookup, nodes, labels->name);

  // The parameters are planes of a value for each node: the normal's, and then each label's tangents'.
  static int64_t planeCount(int labelCount, int dimension) { return planeOf(labelCount, 1, dimension); }
  static int64_t planeOf(int label, int axis, int dimension) {
    return axis == 0 ? 0 : int64_t{label} * (dimension - 1) + axis;
  }
  int64_t placeOf(int label, int axis, int64_t node) const {
    return planeOf(label, axis, nodes.dimension) * std::ssize(axes) + node;
  }
  DisplacementGrid splineOf(int label, std::span<const double> parameters) const;
};

class SlidingTransform final : public TransformBase {
 public:
  static constexpr auto name = "MultiBSplineTransformWithNormal";
  static constexpr auto labelsKey = "MultiBSplineTransformWithNormalLabels";
  static constexpr int order = 3;

  SlidingTransform(std::shared_ptr<const SlidingGrid> grid, std::vector<double> parameters);

  Vector map(const Vector& point) const override;
  Matrix spatialJacobian(const Vector& point) const override;  // within a label
  std::vector<double> parameters() const override { return parameters_; }
  void writeKeys(ParameterMap& keys) const override;

  const SlidingLabels& labels() const { return *grid_->labels; }

 private:
  const BSplineTransform* splineAt(const Vector& point) const;

  std::shared_ptr<const SlidingGrid> grid_;
  std::vector<double> parameters_;
  std::vector<BSplineTransform> splines_;
};

inline const SlidingTransform* asSliding(const TransformBase& transform) {
  return dynamic_cast<const SlidingTransform*>(&transform);
}

// Only the host evaluates these links.
size_t lengthThroughLastSliding(const TransformChain& chain);

// Throws Error for keys that no such transform can have.
void checkSlidingKeys(const ParameterMap& keys, int dimension);

}  // namespace warpix
