#pragma once

// Transforms that only a series has. Its last axis is time, which they never displace.

#include <memory>
#include <span>
#include <string>

#include "Components/Transforms/Layers.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

class SeriesTransform : public TransformBase {
 public:
  // What it does to the frame at this time, as a transform of one dimension less.
  virtual std::shared_ptr<const TransformBase> frameAt(double time) const = 0;
};

// A transform for each frame, all of one kind and with one grid or centre.
class StackTransform final : public SeriesTransform {
 public:
  using Frames = std::vector<std::shared_ptr<const TransformBase>>;

  StackTransform(std::string name, int dimension, Frames frames, double origin, double spacing);

  Vector map(const Vector& point) const override { return frameAt(point[timeAxis_])->map(point); }
  Matrix spatialJacobian(const Vector& point) const override;
  std::shared_ptr<const TransformBase> frameAt(double time) const override;

  std::vector<double> parameters() const override;  // frame by frame
  void writeKeys(ParameterMap& keys) const override;

 private:
  std::string name_;
  int timeAxis_;
  Frames frames_;
  Layers layers_;
};

// One transform for all frames. No file holds it.
class EveryFrameTransform final : public SeriesTransform {
 public:
  static constexpr std::string_view name = "EveryFrameTransform";

  explicit EveryFrameTransform(std::shared_ptr<const TransformBase> inner) : inner_(std::move(inner)) {}

  Vector map(const Vector& point) const override { return inner_->map(point); }
  Matrix spatialJacobian(const Vector& point) const override { return inner_->spatialJacobian(point); }
  std::shared_ptr<const TransformBase> frameAt(double /*time*/) const override { return inner_; }

  std::vector<double> parameters() const override { return {}; }
  void writeKeys(ParameterMap& keys) const override { writeNameAndParameters(keys, std::string(name)); }

 private:
  std::shared_ptr<const TransformBase> inner_;
};

inline const EveryFrameTransform* asEveryFrame(const TransformBase& transform) {
  return dynamic_cast<const EveryFrameTransform*>(&transform);
}

// Of one frame of a linear stack.
constexpr int parameterCountOf(LinearKind kind, int dimension) {
  if (kind == LinearKind::Translation) return dimension;
  return dimension +
         (kind == LinearKind::Euler ? EulerTransform::angleCount(dimension) : dimension * dimension);
}

// One frame of a linear stack, from its parameters in elastix's order. Affine stands for AffineLogTransform.
std::shared_ptr<const TransformBase> linearFrameOf(LinearKind kind, int dimension,
                                                   std::span<const double> parameters, const Vector& centre,
                                                   bool computeZYX);

// A B-spline that is periodic in time. The grid's components along time are kept, but have no effect.
class CyclicBSplineTransform final : public SeriesTransform {
 public:
  CyclicBSplineTransform(std::string name, DisplacementGrid grid);

  Vector map(const Vector& point) const override {
    return unrolled_->map(withinPeriod(point)) + periodsIn(point);
  }
  Matrix spatialJacobian(const Vector& point) const override;
  std::shared_ptr<const TransformBase> frameAt(double time) const override;

  std::vector<double> parameters() const override { return stored_->parameters(); }
  void writeKeys(ParameterMap& keys) const override;

 private:
  Vector periodsIn(const Vector& point) const;
  Vector withinPeriod(const Vector& point) const { return point - periodsIn(point); }

  std::shared_ptr<const TransformBase> stored_;
  std::shared_ptr<const TransformBase> unrolled_;  // a plain B-spline that is valid over one period
};

}  // namespace warpix
