#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "Common/Compute/Frames.h"
#include "Components/Pyramids/Pyramid.h"

namespace warpix {

// A small copy of an image on the host. Its voxels are cubes and its direction is a rotation, so that a rigid
// map between two with one spacing is rigid in their indices too.
struct Miniature {
  Geometry grid;
  std::vector<float> values;  // with a mean of 0 and a mean absolute value of 1; NaN outside image and mask

  static Miniature of(const Geometry& grid, std::vector<float> values);  // standardises them

  // Per voxel, by central differences; 0 beside a NaN. The last lane is how much structure that stands for,
  // from 0 to 1.
  std::vector<math::float4> gradients() const;
  // Gives the reflection that this amounts to.
  AffineMap flipRows();
};

// An image, and the part of it that has structure.
class Subject {
 public:
  // `reduce` gives a pyramid's level of the image, on the back end.
  Subject(Backend& backend, const Geometry& grid, std::optional<Mask> mask,
          std::function<Volume(const ScheduledLevel&)> reduce);

  const Geometry& grid() const { return grid_; }
  Miniature miniature(double spacing) const;

  // Its moments after a reflection. Its miniatures stay as they are.
  Subject mirrored(const AffineMap& reflection) const;

  // The edge of a cube of that part's volume.
  double side() const;
  // Of the structure, in the world.
  const Vector& centroid() const { return centroid_; }
  const Matrix& covariance() const { return covariance_; }

 private:
  void findStructure(const Miniature& preview);

  Backend* backend_;
  Geometry grid_;
  std::optional<Mask> mask_;
  std::function<Volume(const ScheduledLevel&)> reduce_;
  Matrix axes_;
  Vector middle_, extent_;  // of the part, along those axes
  Vector centroid_;
  Matrix covariance_ = Matrix::Zero();
};

}  // namespace warpix
