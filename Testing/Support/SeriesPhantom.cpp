#include "Testing/Support/SeriesPhantom.h"

#include <cmath>
#include <numbers>

#include "Components/Samplers/SampleGrid.h"

namespace warpix::testing {
namespace {

template <class T, class ValueAt>
Image imageOf(const Geometry& grid, PixelType type, const ValueAt& valueAt) {
  Image image({grid, type});
  const AffineMap toWorld = indexToWorld(grid);
  const SampleGrid voxels{.count = grid.size};
  for (int64_t voxel = 0; voxel < grid.voxelCount(); ++voxel)
    image.values<T>()[voxel] = static_cast<T>(valueAt(toWorld(toVector(voxels.indexOf(voxel)))));
  return image;
}

// A point as its place from the frames' centre and its angle in the series' cycle.
class Places {
 public:
  explicit Places(const SeriesPhantom& phantom)
      : phantom_(phantom), grid_(phantom.grid()), centre_(centreOf(grid_)), timeAxis_(grid_.dimension - 1) {}

  Vector fromCentre(const Vector& point) const {
    Vector place = point - centre_;
    place[timeAxis_] = 0;
    return place;
  }

  double angleOf(const Vector& point) const {
    return 2 * std::numbers::pi * (point[timeAxis_] - grid_.origin[timeAxis_]) / grid_.spacing[timeAxis_] /
           phantom_.frames;
  }

  Vector motionAt(const Vector& point) const {
    const Vector place = fromCentre(point);
    const double angle = angleOf(point);
    Vector motion = Vector::Zero();
    for (int axis = 0; axis < timeAxis_; ++axis) {
      motion[axis] = 1.5 * std::sin(angle + 2 * axis + 0.3) +
                     phantom_.bending * std::cos(angle + axis) * std::sin(place[(axis + 1) % timeAxis_] / 12);
    }
    return motion;
  }

 private:
  const SeriesPhantom& phantom_;
  Geometry grid_;
  Vector centre_;
  int timeAxis_;
};

}  // namespace

Geometry SeriesPhantom::grid() const {
  Geometry grid{.dimension = dimension,
                .size = {width, width * 3 / 4, width / 2, 1, 1},
                .spacing = {1, 1.5, 2, 1, 1},
                .origin = {-812, 403, 96}};
  grid.size[dimension - 1] = frames;
  grid.spacing[dimension - 1] = 0.5;
  grid.origin[dimension - 1] = 2;
  if (!oblique) return grid;
  grid.direction[0][0] = grid.direction[1][1] = 0.8;
  grid.direction[1][0] = 0.6;
  grid.direction[0][1] = -0.6;
  return grid;
}

Image SeriesPhantom::image() const {
  const Places places(*this);
  return imageOf<int16_t>(grid(), PixelType::Int16, [&](const Vector& point) {
    Vector source = point;
    for (int step = 0; step < (bending > 0 ? 5 : 1); ++step) source = point - places.motionAt(source);
    const Vector at = places.fromCentre(source);
    const double stripes = std::sin(at[0] / 3 + at[2] / 5) + std::cos(at[1] / 3.5 - at[2] / 7);
    const double spots = std::sin(at[0] / 4 - at[1] / 5) * std::cos(at[2] / 3);
    const double angle = changesContrast ? places.angleOf(point) : 0;
    return 3000 + 700 * (stripes + spots) * (1 + 0.4 * std::sin(angle)) + 500 * std::cos(angle);
  });
}

Image SeriesPhantom::mask(double shareOfWidth) const {
  Geometry coarse = grid();
  coarse.spacing[0] *= 1.37;
  coarse.spacing[1] *= 1.13;
  coarse.size[0] = width * 4 / 5;
  const Places places(*this);
  return imageOf<uint8_t>(coarse, PixelType::UInt8, [&](const Vector& point) {
    return (places.fromCentre(point) - Vector::UnitX() * std::cos(places.angleOf(point))).norm() <
           shareOfWidth * width;
  });
}

std::vector<Vector> SeriesPhantom::probes() const {
  const Geometry series = grid();
  SampleGrid voxels;
  for (int axis = 0; axis + 1 < dimension; ++axis) {
    voxels.first[axis] = series.size[axis] / 3;
    voxels.step[axis] = series.size[axis] / 6;
    voxels.count[axis] = 3;
  }
  voxels.count[dimension - 1] = frames;
  std::vector<Vector> points(voxels.pointCount());
  for (int64_t i = 0; i < voxels.pointCount(); ++i)
    points[i] = indexToWorld(series)(toVector(voxels.indexOf(i)));
  return points;
}

Vector SeriesPhantom::truth(const Vector& from) const { return from + Places(*this).motionAt(from); }

}  // namespace warpix::testing
