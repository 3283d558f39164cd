#include "Testing/Regression/Phantom.h"

#include <cmath>
#include <functional>
#include <numbers>

namespace warpix::testing {
namespace {

constexpr double turn = 2 * std::numbers::pi;

Point sum(const Point& a, const Point& b, double factor = 1) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

Point rotated(Point point, int first, int second, double angle) {
  const double a = point[first];
  const double b = point[second];
  point[first] = std::cos(angle) * a - std::sin(angle) * b;
  point[second] = std::sin(angle) * a + std::cos(angle) * b;
  return point;
}

Point turned(const Point& point, int dimension, double angle) {
  const Point inPlane = rotated(point, 0, 1, angle);
  return dimension == 2 ? inPlane : rotated(rotated(inPlane, 1, 2, -0.7 * angle), 2, 0, 0.5 * angle);
}

// Plane waves of unrelated lengths and directions: structure everywhere, and no period.
double texture(const Point& point) {
  struct Wave {
    double x, y, z, length, phase;
  };
  constexpr Wave waves[] = {{1, 0.1, 0.2, 47, 0.3},     {0.1, 1, -0.3, 41, 1.9},   {0.5, 0.4, 0.8, 37, 4.1},
                            {0.7, -0.7, 0.1, 31, 2.6},  {0.6, 0.7, -0.5, 26, 5.5}, {-0.3, 0.6, 0.7, 23, 0.9},
                            {0.9, -0.2, -0.5, 19, 3.4}, {-0.3, -0.9, 0.3, 17, 1.2}};
  const auto [x, y, z] = point;
  double value = 1000;
  for (const Wave& wave : waves) {
    value +=
        2 * wave.length * std::cos(turn * (wave.x * x + wave.y * y + wave.z * z) / wave.length + wave.phase);
  }
  return value;
}

// Turns a grid and puts its middle at the centre.
Geometry placed(Geometry grid, const Point& centre, double angle, int mirroredAxis) {
  Point origin = centre;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    Point unit{};
    unit[axis] = axis == mirroredAxis ? -1 : 1;
    unit = turned(unit, grid.dimension, angle);
    for (int row = 0; row < 3; ++row) grid.direction[row][axis] = unit[row];
    origin = sum(origin, unit, -0.5 * static_cast<double>(grid.size[axis] - 1) * grid.spacing[axis]);
  }
  grid.origin = {origin[0], origin[1], origin[2]};
  return grid;
}

Geometry fixedShape(int dimension, bool roundNumbers) {
  if (dimension == 2) {
    return roundNumbers ? Geometry{2, {76, 41, 1, 1, 1}, {1, 2, 1, 1, 1}}
                        : Geometry{2, {64, 55, 1, 1, 1}, {1.2, 1.5, 1, 1, 1}};
  }
  return roundNumbers ? Geometry{3, {36, 35, 18, 1, 1}, {2, 2, 4, 1, 1}}
                      : Geometry{3, {36, 33, 24, 1, 1}, {2, 2.2, 2.8, 1, 1}};
}

Geometry movingShape(int dimension, bool roundNumbers) {
  if (dimension == 2) {
    return roundNumbers ? Geometry{2, {45, 92, 1, 1, 1}, {2, 1, 1, 1, 1}}
                        : Geometry{2, {79, 70, 1, 1, 1}, {1.13, 1.31, 1, 1, 1}};
  }
  return roundNumbers ? Geometry{3, {41, 22, 40, 1, 1}, {2, 4, 2, 1, 1}}
                      : Geometry{3, {39, 42, 31, 1, 1}, {2.13, 1.97, 2.59, 1, 1}};
}

Geometry fixedGrid(const Phantom& phantom) {
  return placed(fixedShape(phantom.dimension, phantom.roundNumbers), phantom.centre(),
                phantom.oblique ? 0.3 : 0, phantom.mirrored ? 0 : -1);
}

Geometry movingGrid(const Phantom& phantom) {
  const Point offset{phantom.gap + 11.0 / 32, -19.0 / 32, phantom.dimension == 2 ? 0 : 9.0 / 32};
  return placed(movingShape(phantom.dimension, phantom.roundNumbers), sum(phantom.centre(), offset),
                phantom.oblique ? 0.17 : 0, phantom.mirrored ? 1 : -1);
}

// Calls valueAt(position, index) for every voxel.
template <class T>
Image drawn(const Geometry& grid, PixelType type,
            const std::function<T(const Point&, const Index&)>& valueAt) {
  Image image({grid, type});
  T* next = image.values<T>().data();
  const int64_t count = grid.voxelCount();
  for (int64_t voxel = 0; voxel < count; ++voxel) {
    const Index index{voxel % grid.size[0], voxel / grid.size[0] % grid.size[1],
                      voxel / grid.size[0] / grid.size[1]};
    Point position{grid.origin[0], grid.origin[1], grid.origin[2]};
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const double length = static_cast<double>(index[axis]) * grid.spacing[axis];
      for (int row = 0; row < 3; ++row) position[row] += grid.direction[row][axis] * length;
    }
    *next++ = valueAt(position, index);
  }
  return image;
}

// The fixed image misleads at the end of axis 0, and the moving image at that of axis 1.
bool misleads(const Geometry& grid, int axis, const Index& index) {
  return 4 * index[axis] >= 3 * grid.size[axis];
}

bool isOnBorder(const Geometry& grid, const Index& index) {
  for (int axis = 0; axis < grid.dimension; ++axis) {
    if (index[axis] == 0 || index[axis] == grid.size[axis] - 1) return true;
  }
  return false;
}

Point textureOrigin(const Phantom& phantom) { return sum(phantom.centre(), {phantom.gap, 0, 0}); }

}  // namespace

Image Phantom::fixed() const {
  const Geometry grid = fixedGrid(*this);
  const Point origin = textureOrigin(*this);
  return drawn<float>(grid, PixelType::Float32, [&](const Point& position, const Index& index) {
    const double decoy = masked && misleads(grid, 0, index) ? 5 : 0;
    return static_cast<float>(texture(sum(sum(truth(position), origin, -1), {decoy, decoy, 0})));
  });
}

Image Phantom::moving() const {
  const Geometry grid = movingGrid(*this);
  const Point origin = textureOrigin(*this);
  return drawn<int16_t>(grid, PixelType::Int16, [&](const Point& position, const Index& index) {
    const double decoy = masked && misleads(grid, 1, index) ? 5 : 0;
    const double value = texture(sum(sum(position, origin, -1), {decoy, -decoy, 0}));
    return static_cast<int16_t>(std::lround(inverted ? 2000 - value : value));
  });
}

Image Phantom::fixedMask() const {
  const Geometry grid = fixedGrid(*this);
  return drawn<uint8_t>(grid, PixelType::UInt8, [&](const Point&, const Index& index) {
    return !misleads(grid, 0, index) && !isOnBorder(grid, index);
  });
}

Image Phantom::movingMask() const {
  const Geometry grid = movingGrid(*this);
  return drawn<uint8_t>(grid, PixelType::UInt8,
                        [&](const Point&, const Index& index) { return !misleads(grid, 1, index); });
}

Point Phantom::centre() const {
  const Point solid = far ? Point{1510, -2270, 1830} : Point{12, -7, 20};
  return {solid[0], solid[1], dimension == 2 ? 0 : solid[2]};
}

std::vector<Point> Phantom::probes() const {
  const std::vector<double> steps{-18, -9, 0, 9, 18};
  std::vector<Point> points;
  for (const double z : dimension == 2 ? std::vector<double>{0} : steps) {
    for (const double y : steps) {
      for (const double x : steps) points.push_back(sum(centre(), {x, y, z}));
    }
  }
  return points;
}

Point Phantom::truth(const Point& from) const {
  Point point = sum(from, centre(), -1);
  const auto [x, y, z] = point;
  if (motion >= Motion::Smooth) {
    const auto wave = [](double length) { return 2 * std::sin(turn * length / 80); };
    point = sum(point, {wave(y + 0.5 * z + 7), wave(x - 0.5 * z - 11), wave(0.7 * (x + y))});
  }
  if (motion >= Motion::Affine) point = sum(point, {0.04 * x + 0.03 * y, -0.03 * y + 0.02 * z, 0.03 * z});
  if (motion >= Motion::Rigid) point = turned(point, dimension, angle);
  point = sum(point, {2.6, -2.1, 1.7});
  if (dimension == 2) point[2] = 0;
  return sum(point, textureOrigin(*this));
}

double meanDistance(const std::vector<Point>& first, const std::vector<Point>& second) {
  double total = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    const auto [x, y, z] = sum(first[i], second.at(i), -1);
    total += std::hypot(x, y, z);
  }
  return total / static_cast<double>(first.size());
}

}  // namespace warpix::testing
