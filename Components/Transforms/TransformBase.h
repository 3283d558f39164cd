#pragma once

#include <optional>
#include <string>
#include <vector>

#include "Common/Image/Space.h"

namespace warpix {

class ParameterMap;

// Displacements on a grid: T(x) = x + sum of nodes, weighted by a B-spline of `order`.
struct DisplacementGrid {
  enum class Border {
    ValidRegion,  // B-spline transforms: the identity outside elastix's valid region
    Clamp,        // deformation fields: the edge is repeated, and the identity outside the buffer
  };

  Geometry geometry;
  int order = 3;
  Border border = Border::ValidRegion;
  // `dimension` values per node, interleaved, first grid axis fastest. They lie along the world's axes.
  std::vector<double> values{};
};

// A map from fixed to moving points, in the world. Immutable, so threads may share it.
class TransformBase {
 public:
  virtual ~TransformBase() = default;

  virtual Vector map(const Vector& point) const = 0;
  virtual Matrix spatialJacobian(const Vector& point) const = 0;  // (i, j) is dT_i / dx_j

  virtual std::optional<AffineMap> affine() const { return std::nullopt; }  // set for linear transforms
  virtual const DisplacementGrid* grid() const { return nullptr; }          // set for B-splines and fields

  virtual std::vector<double> parameters() const = 0;  // in elastix's order
  // Sets Transform, NumberOfParameters, TransformParameters and the transform's own keys.
  virtual void writeKeys(ParameterMap& keys) const = 0;

 protected:
  void writeNameAndParameters(ParameterMap& keys, const std::string& name) const;
};

}  // namespace warpix
