#pragma once

#include <optional>
#include <variant>

#include "Components/Filters/Stencil.h"
#include "warpix/FilterKinds.h"

namespace warpix {

// A filter, checked against a grid and stated in its voxels. It serves any part of that grid, on any back
// end. warpix/Filters.h says what each computes. Those that make one throw Error for a wrong argument.
class Filter {
 public:
  static Filter copy() { return Filter(Mean{}); }
  static Filter mean(const Geometry& grid, const std::vector<int64_t>& radius);
  static Filter gaussian(const Geometry& grid, const std::vector<double>& sigma,
                         GaussianKind kind = GaussianKind::Sampled);
  static Filter convolution(const Geometry& grid, const Image& kernel);

  // A new image.
  ImageBuffer apply(Backend& backend, const ImageBuffer& image, PixelType resultType,
                    ClipCount* clipped = nullptr) const;

  // False only on a device without doubles, for work that needs them.
  bool runsOn(Backend& backend, PixelType from, PixelType to) const;
  // How many voxels to either side a result depends on.
  Index reach() const;
  // Multiplications for each value, roughly.
  int64_t cost() const;
  // Of the largest buffer that apply() makes. It holds two of them at a time.
  size_t bytesPerValue(PixelType from, PixelType to) const;

 private:
  struct Mean {
    Index radius{};
    double terms = 1;
  };
  // For each axis, the weights at offsets 0, 1, 2 and so on, or none.
  using Symmetric = std::array<std::vector<double>, maxAxes>;
  using Kind = std::variant<Mean, Symmetric, Stencil>;

  explicit Filter(Kind kind) : kind_(std::move(kind)) {}

  bool changesNothing() const;
  std::optional<Digits> digitsFor(PixelType from, PixelType to) const;
  Planes applyToReals(Backend& backend, Planes planes) const;

  Kind kind_;
};

Image windowImage(WindowKind kind, int dimension);

}  // namespace warpix
