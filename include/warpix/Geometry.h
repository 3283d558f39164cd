#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

namespace warpix {

namespace detail {
struct GridTags;
}

constexpr int maxAxes = 5;

using Index = std::array<int64_t, maxAxes>;
using PerAxis = std::array<double, maxAxes>;

constexpr int64_t product(const Index& size) {
  int64_t count = 1;
  for (const int64_t length : size) count *= length;
  return count;
}

// A box of voxels. Unused axes have start 0 and size 1.
struct Region {
  Index start{};
  Index size{1, 1, 1, 1, 1};

  int64_t voxelCount() const { return product(size); }
  bool operator==(const Region&) const = default;
};

// Voxel i lies at origin + direction * (spacing o i), in ITK's LPS space. Unused axes keep the defaults.
struct Geometry {
  int dimension = 0;
  Index size{1, 1, 1, 1, 1};
  PerAxis spacing{1, 1, 1, 1, 1};
  PerAxis origin{};
  // direction[row][column]; column a is the unit vector of image axis a.
  std::array<PerAxis, maxAxes> direction{{{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 1}}};
  // What else a file's header said of the grid, such as NIfTI's codes. Comparisons pass over it.
  std::shared_ptr<const detail::GridTags> tags{};

  int64_t voxelCount() const { return product(size); }
  Region whole() const { return {{}, size}; }
  Geometry cropped(const Region& region) const;
  Geometry withoutDirection() const;
  std::string sizeText() const;  // such as "115x157x129"
  bool operator==(const Geometry& other) const;
};

}  // namespace warpix
