#pragma once

#include <filesystem>
#include <vector>

#include "warpix/ApplyOptions.h"
#include "warpix/Device.h"
#include "warpix/Image.h"

namespace warpix {

struct StoredTransform;

using Point = PerAxis;  // in the world, x first

// What a call made, and what the programs would print as WARNING about it.
template <class Value>
struct [[nodiscard]] Warned {
  Value value;
  std::vector<std::string> warnings;
};

// Takes images from the moving to the fixed grid, and so points from fixed to moving space. It never changes,
// and threads may share it.
class Transform {
 public:
  Transform() = default;  // none: any use throws

  // From TransformParameters.N.txt or the folder with the last of them, an ITK transform, an LTA or a field.
  static Warned<Transform> load(const std::filesystem::path& path);
  // Takes the point x of the fixed grid to matrix[row][column] x + offset.
  static Transform affine(const Geometry& fixed, const std::array<PerAxis, maxAxes>& matrix,
                          const Point& offset);
  // A point goes through the first member first, and results lie on that one's grid. Images are resampled
  // once.
  static Warned<Transform> chain(const std::vector<Transform>& members);

  // The other way. After a registration its images lie on the moving image's grid.
  Transform inverse() const;
  // Writes TransformParameters.N.txt for transformix, and gives the last of them.
  Warned<std::filesystem::path> save(const std::filesystem::path& folder) const;

  Warned<Image> apply(const Image& image, const ApplyOptions& options = {}) const;
  // One without an inverse becomes NaN.
  Warned<std::vector<Point>> mapPoints(const std::vector<Point>& points) const;
  // At each voxel: the vector to the point that it maps to, and the determinant of the Jacobian.
  Warned<Image> displacements(const ApplyOptions& options = {}) const;
  Warned<Image> jacobian(const ApplyOptions& options = {}) const;

 private:
  friend detail::Access;
  explicit Transform(StoredTransform state);
  const StoredTransform& state() const;

  std::shared_ptr<const StoredTransform> state_;
};

}  // namespace warpix
