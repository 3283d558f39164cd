#pragma once

#include <string>

#include "Common/Image/Image.h"
#include "Components/Transforms/TransformBase.h"

namespace warpix {

// Evaluates a DisplacementGrid of 2 to 4 dimensions.
class GridTransform : public TransformBase {
 public:
  Vector map(const Vector& point) const final;
  Matrix spatialJacobian(const Vector& point) const final;
  const DisplacementGrid* grid() const final { return &grid_; }

 protected:
  explicit GridTransform(DisplacementGrid grid);
  GridTransform(DisplacementGrid part, const Geometry& whole, const Index& start);

 private:
  Vector indexOf(const Vector& point) const { return worldToIndex_(point) - start_; }

  DisplacementGrid grid_;
  AffineMap worldToIndex_;
  Vector start_ = Vector::Zero();
};

// Of order 1 to 3. Its two names, BSplineTransform and RecursiveBSplineTransform, mean the same map.
class BSplineTransform : public GridTransform {
 public:
  BSplineTransform(std::string name, DisplacementGrid grid);

  std::vector<double> parameters() const override;  // all x components, then all y, and so on
  void writeKeys(ParameterMap& keys) const override;

 private:
  std::string name_;
};

// From a B-spline's parameters to the values of its grid.
std::vector<double> interleaved(std::span<const double> parameters, int dimension);

// In a type that keeps the values.
Image imageOf(const DisplacementGrid& grid);

// An image of displacements with one channel per axis, interpolated with order 0 or 1.
class DeformationFieldTransform : public GridTransform {
 public:
  DeformationFieldTransform(std::string fileName, const Image& field, int order);
  // The nodes of a larger field from `start` on. Positions are rounded as in the whole.
  DeformationFieldTransform(std::string fileName, const Image& part, int order, const Geometry& whole,
                            const Index& start);

  std::vector<double> parameters() const override { return {}; }
  void writeKeys(ParameterMap& keys) const override;

 private:
  std::string fileName_;
};

}  // namespace warpix
