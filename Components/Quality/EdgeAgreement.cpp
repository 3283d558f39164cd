#include "Components/Quality/EdgeAgreement.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Image/BoxMeans.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/BoxGrid.h"

namespace warpix {
namespace {

using Values = Eigen::ArrayXf;

Index stridesOf(const Geometry& grid) { return {1, grid.size[0], grid.size[0] * grid.size[1]}; }

// An image's gradients, which are 0 where they cannot be had. Each array has `margin` zeros at both ends.
struct Gradients {
  std::array<Values, 3> along;
  Values squares;

  Gradients(const Image& image, const std::vector<uint8_t>& isUsable, int64_t margin) {
    const Geometry& grid = image.geometry();
    const Index strides = stridesOf(grid);
    const float* values = image.values<float>().data();
    for (Values& part : along) part.setZero(grid.voxelCount() + 2 * margin);
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const int64_t stride = grid.size[axis] > 2 ? strides[axis] : 0;
      for (int64_t at = stride; at < grid.voxelCount() - stride; ++at)
        along[axis][margin + at] = isUsable[at] != 0 ? values[at + stride] - values[at - stride] : 0;
    }
    squares = along[0].square() + along[1].square() + along[2].square();
  }

  // The factors that bring the gradients well above `floor` near to length 1.
  Values levelling(float floor) const { return (squares + std::max(floor * floor, 1e-30F)).rsqrt(); }

  void scale(const Values& factors) {
    for (Values& part : along) part *= factors;
    squares *= factors.square();
  }
};

// The cells that count, and whose neighbours both images reach.
std::vector<uint8_t> usableCells(const Thumbnails& images) {
  const Geometry& grid = images.fixed.geometry();
  const Index strides = stridesOf(grid);
  const float *fixed = images.fixed.values<float>().data(),
              *warped = images.roughlyWarped.values<float>().data();
  std::vector<uint8_t> isUsable(grid.voxelCount());
  Index first{}, last{};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    first[axis] = grid.size[axis] > 2 ? 1 : 0;
    last[axis] = grid.size[axis] - 1 - first[axis];
  }
  forEachIndex(first, last, [&](const Index& cell) {
    const int64_t at = offsetIn(grid.size, cell);
    float sum = 0;
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const int64_t step = first[axis] * strides[axis];
      sum += fixed[at + step] - fixed[at - step] + warped[at + step] - warped[at - step];
    }
    isUsable[at] = std::isfinite(sum) && (images.isInMasks.empty() || images.isInMasks[at] != 0) ? 1 : 0;
  });
  return isUsable;
}

// The product of two gradients' outer products, less their traces, and the most that it could be.
struct Products {
  Image agreed, possible;

  Products(const Geometry& grid, const Gradients& fixed, const Gradients& warped, int64_t margin,
           int64_t shift)
      : agreed({grid}), possible({grid}) {
    const int64_t count = grid.voxelCount();
    const auto times = [&](const Values& a, const Values& b) {
      return a.segment(margin, count) * b.segment(margin + shift, count);
    };
    const float mean = 1 / static_cast<float>(grid.dimension);
    Eigen::Map<Values>(agreed.values<float>().data(), count) =
        (times(fixed.along[0], warped.along[0]) + times(fixed.along[1], warped.along[1]) +
         times(fixed.along[2], warped.along[2]))
            .square() -
        mean * times(fixed.squares, warped.squares);
    Eigen::Map<Values>(possible.values<float>().data(), count) =
        (1 - mean) * times(fixed.squares, warped.squares);
  }
};

// A tile has two halves along each axis, and shares one with the next.
Region tilesOn(const Geometry& grid, int64_t half) {
  Region tiles = grid.whole();
  for (int64_t& length : tiles.size) length = std::max<int64_t>(length / half - 1, 1);
  return tiles;
}

Values tileMeans(const Image& image, int64_t half) {
  const Image halves = boxMeans(image, image.geometry().whole(), {half, half, half});
  const Index& size = halves.geometry().size;
  const Region tiles = tilesOn(image.geometry(), half);
  Values means(tiles.voxelCount());
  const float* values = halves.values<float>().data();
  const int64_t x = size[0] > 1 ? 1 : 0, y = size[1] > 1 ? size[0] : 0,
                z = size[2] > 1 ? size[0] * size[1] : 0;
  int64_t tile = 0;
  forEachIndex({}, {tiles.size[0] - 1, tiles.size[1] - 1, tiles.size[2] - 1}, [&](const Index& corner) {
    const float* at = values + offsetIn(size, corner);
    means[tile++] = (at[0] + at[x] + at[y] + at[x + y] + at[z] + at[x + z] + at[y + z] + at[x + y + z]) / 8;
  });
  return means;
}

// From each tile's products of both images, of the fixed one with itself, and of the warped one with itself.
EdgeAgreement correlationsOf(const std::array<Values, 3>& products, const Region& tiles) {
  Eigen::Array3d whole = Eigen::Array3d::Zero();
  std::array<Eigen::Array3d, 3> firstHalves{whole, whole, whole};
  int64_t number = 0;
  forEachIndex({}, {tiles.size[0] - 1, tiles.size[1] - 1, tiles.size[2] - 1}, [&](const Index& tile) {
    const Eigen::Array3d own(products[0][number], products[1][number], products[2][number]);
    ++number;
    whole += own;
    for (int axis = 0; axis < 3; ++axis)
      if (2 * tile[axis] < tiles.size[axis]) firstHalves[axis] += own;
  });
  const auto correlationOf = [](const Eigen::Array3d& sums) {
    return sums[0] / std::sqrt(sums[1] * sums[2]);
  };
  const double all = correlationOf(whole);
  EdgeAgreement agreement{.correlation = all, .worstHalf = all, .bestHalf = all};
  for (const Eigen::Array3d& first : firstHalves) {
    for (const Eigen::Array3d& part : {first, Eigen::Array3d(whole - first)}) {
      if (!(part / whole > 0.3).tail<2>().all()) continue;
      agreement.worstHalf = std::min(agreement.worstHalf, correlationOf(part));
      agreement.bestHalf = std::max(agreement.bestHalf, correlationOf(part));
    }
  }
  return agreement;
}

double smoothnessOf(const Gradients& own, std::span<const int64_t> shifts, const Geometry& grid) {
  constexpr int64_t stride = 7;
  const int64_t margin = shifts.back();
  double along = 0, possible = 1e-30;
  for (const int64_t shift : shifts) {
    for (int64_t at = margin; shift > 0 && at < margin + grid.voxelCount(); at += stride) {
      float product = 0;
      for (const Values& part : own.along) product += part[at] * part[at + shift];
      along += product * product;
      possible += own.squares[at] * own.squares[at + shift];
    }
  }
  return (grid.dimension * along / possible - 1) / (grid.dimension - 1);
}

float quantileOf(const Values& values, double share) {
  std::vector<float> positive;
  const int64_t stride = values.size() > 8192 ? 13 : 1;
  // A stride over all values could fall in step with the rows, and meet only their empty ends.
  for (int64_t at = 0, seen = 0; at < values.size(); ++at)
    if (values[at] > 0 && seen++ % stride == 0) positive.push_back(values[at]);
  if (positive.empty()) return 0;
  const auto nth =
      positive.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(positive.size() - 1));
  std::ranges::nth_element(positive, nth);
  return *nth;
}

}  // namespace

std::optional<EdgeAgreement> edgeAgreementOf(const Thumbnails& images) {
  const Geometry& grid = images.fixed.geometry();
  const int64_t half = grid.dimension == 2 ? 6 : 3;
  const Index strides = stridesOf(grid);
  std::vector<int64_t> shifts{0};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    if (grid.size[axis] > 2 * half)
      shifts.insert(shifts.end(), {-half * strides[axis], half * strides[axis]});
  }
  const int64_t margin = shifts.back();
  const std::vector<uint8_t> isUsable = usableCells(images);

  // Levelled so that faint edges count nearly as much as strong ones. The emphasis undoes that.
  std::array<std::optional<Gradients>, 2> gradients;
  std::array<Values, 2> emphasis;
  parallelParts(2, [&](int side) {
    Gradients& own =
        gradients[side].emplace(side == 0 ? images.fixed : images.roughlyWarped, isUsable, margin);
    const auto edges = static_cast<float>(std::max<int64_t>((own.squares > 0).count(), 1));
    const Values factors = own.levelling(0.3F * own.squares.sqrt().sum() / edges);
    emphasis[side] = (own.levelling(std::sqrt(quantileOf(own.squares, 0.99))) / factors).square();
    own.scale(factors);
  });

  std::vector<Values> scores(shifts.size());
  Values weights;
  std::array<Values, 3> strong;  // the products, and each side's with itself
  parallelParts(static_cast<int>(shifts.size()), [&](int i) {
    const Products products(grid, *gradients[0], *gradients[1], margin, shifts[i]);
    const Values possible = tileMeans(products.possible, half);
    scores[i] = tileMeans(products.agreed, half) / (possible + 1e-3F);
    if (i > 0) return;
    weights = possible;
    Eigen::Map<Values> values(products.agreed.values<float>().data(), grid.voxelCount());
    values *= (emphasis[0] * emphasis[1]).segment(margin, values.size());
    strong[0] = tileMeans(products.agreed, half);
    for (int side = 0; side < 2; ++side) {
      values = (gradients[side]->squares * emphasis[side]).segment(margin, values.size()).square() *
               (1 - 1 / static_cast<float>(grid.dimension));
      strong[1 + side] = tileMeans(products.agreed, half);
    }
  });
  const Eigen::ArrayX<bool> counts = weights > quantileOf(weights, 0.75) / 4;
  if (counts.count() < 8 || shifts.size() == 1) return std::nullopt;
  int64_t wins = 0;
  for (const Values& shifted : std::span(scores).subspan(1)) wins += (counts && scores[0] > shifted).count();

  EdgeAgreement agreement = correlationsOf(strong, tilesOn(grid, half));
  agreement.tiles = counts.count();
  agreement.smoothness =
      std::min(smoothnessOf(*gradients[0], shifts, grid), smoothnessOf(*gradients[1], shifts, grid));
  agreement.wins =
      static_cast<double>(wins) / static_cast<double>(agreement.tiles * (std::ssize(shifts) - 1));
  return agreement;
}

}  // namespace warpix
