#include "Components/Models/CentreOfGravity.h"

#include <cmath>
#include <vector>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

struct Moments {
  double mass = 0;
  Vector first = Vector::Zero();  // in voxels
};

void readRow(const Image& image, const Index& start, int64_t step, std::vector<double>& row) {
  int64_t offset = 0;
  for (int axis = maxAxes - 1; axis >= 0; --axis) offset = offset * image.geometry().size[axis] + start[axis];
  visitPixelType(image.pixelType(), [&](auto type) {
    const auto* values = image.values<decltype(type)>().data() + offset;
    for (int64_t at = 0; at < std::ssize(row); ++at) row[at] = static_cast<double>(values[at * step]);
  });
}

}  // namespace

std::optional<Vector> centreOfGravity(const Image& image, const SampleGrid& samples,
                                      const std::optional<Mask>& mask, std::optional<double> threshold) {
  const AffineMap toWorld = indexToWorld(image.geometry());
  const Vector step = Vector::UnitX() * static_cast<double>(samples.step[0]);
  // A sum per row, added in order, gives the same bits at any thread count.
  std::vector<Moments> rows(samples.pointCount() / samples.count[0]);
  parallelFor(std::ssize(rows), ceilDiv(1 << 14, samples.count[0]), [&](int64_t begin, int64_t end) {
    std::vector<double> values(samples.count[0]);
    for (int64_t row = begin; row < end; ++row) {
      const Index start = samples.indexOf(row * samples.count[0]);
      readRow(image, start, samples.step[0], values);
      Moments sum;
      Vector index = toVector(start) - step;
      for (const double value : values) {
        index += step;
        if (!std::isfinite(value) || (mask && !mask->contains(toWorld(index)))) continue;
        const double weight = threshold ? static_cast<double>(value >= *threshold) : value;
        sum.mass += weight;
        sum.first += weight * index;
      }
      rows[row] = sum;
    }
  });
  Moments total;
  for (const Moments& row : rows) {
    total.mass += row.mass;
    total.first += row.first;
  }
  const Vector centre = toWorld(total.first / total.mass);
  return centre.allFinite() ? std::optional(centre) : std::nullopt;
}

}  // namespace warpix
