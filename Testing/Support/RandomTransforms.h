#pragma once

#include <filesystem>
#include <random>

#include "Common/Image/Image.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix::testing {

// Seeded geometry and transforms for property tests. A transform moves the points of its `scene` by up
// to a tenth of the scene's size or so.
class RandomTransforms {
 public:
  using Pointer = std::shared_ptr<const TransformBase>;

  explicit RandomTransforms(uint32_t seed) : engine_(seed) {}

  double uniform(double low, double high);
  int integer(int first, int last);
  Vector vector(int dimension, double reach);

  // Anisotropic, oblique, half of the time mirrored, with an origin up to 2,000 mm away.
  Geometry geometry(int dimension, int minSize = 10, int maxSize = 24);
  // The margin is a fraction of the scene's size, added on each side.
  Vector pointIn(const Geometry& scene, double margin = 0);

  Pointer translation(const Geometry& scene);
  Pointer euler(const Geometry& scene);
  Pointer affine(const Geometry& scene);
  // Grids have directions of their own, and leave parts of the scene outside.
  Pointer bspline(const Geometry& scene, int order);
  Pointer field(const Geometry& scene, int order);

  // Any of the above, composed or added. Debian's transformix has no Jacobians for fields.
  TransformChain chain(const Geometry& scene, int length, bool withFields = true);

 private:
  Matrix direction(int dimension);
  Geometry gridOver(const Geometry& scene, int borderNodes);

  std::mt19937 engine_;
};

// Writes TransformParameters.N.txt for each link, and the images of fields. Returns the last file.
std::filesystem::path writeChain(const TransformChain& chain, const Geometry& outputGrid,
                                 const std::filesystem::path& folder);

}  // namespace warpix::testing
