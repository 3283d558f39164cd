#include "Components/Quality/EdgeAgreement.h"

#include <algorithm>
#include <utility>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/BoxGrid.h"

namespace warpix {
namespace {

using Values = Eigen::ArrayXf;

Index stridesOf(const Geometry& grid) { return {1, grid.size[0], grid.size[0] * grid.size[1]}; }

// An image's gradients, which are 0 where they cannot be had. Each array has a margin of zeros at both ends.
struct Gradients {
  static constexpr int arrays = 5;

  std::array<float*, 3> along;
  float *squares, *emphasis;

  Gradients(float* memory, int64_t count, int64_t margin) {
    const auto next = [&] {
      std::fill_n(memory, 2 * margin, 0);
      std::fill_n(memory + count, 2 * margin, 0);
      return std::exchange(memory, memory + count + 2 * margin) + margin;
    };
    along = {next(), next(), next()};
    squares = next();
    emphasis = next();
  }
};

// The cells that count, and have their neighbours.
std::vector<uint8_t> innerCells(const Thumbnails& images) {
  const Geometry& grid = images.fixed.geometry();
  const auto border = [&](int axis) { return grid.size[axis] > 2 ? 1 : 0; };
  std::vector<uint8_t> isInner(grid.voxelCount());
  forEachIndex({border(0), border(1), border(2)},
               {border(0), grid.size[1] - 1 - border(1), grid.size[2] - 1 - border(2)},
               [&](const Index& first) {
                 std::fill_n(&isInner[offsetIn(grid.size, first)], grid.size[0] - 2 * first[0], 1);
               });
  for (size_t at = 0; at < images.isInMasks.size(); ++at)
    isInner[at] = images.isInMasks[at] != 0 ? isInner[at] : uint8_t{};
  return isInner;
}

// Where both images reach an inner cell's neighbours. Those cells must span a pack.
void differentiate(const Thumbnails& images, const std::array<Gradients, 2>& gradients) {
  const Geometry& grid = images.fixed.geometry();
  Index steps = stridesOf(grid);
  for (int axis = 0; axis < 3; ++axis) steps[axis] *= grid.size[axis] > 2 ? 1 : 0;
  const int64_t reach = std::ranges::max(steps), count = grid.voxelCount() - 2 * reach;
  const std::vector<uint8_t> isInner = innerCells(images);
  const std::array sides{images.fixed.values<float>().data(), images.roughlyWarped.values<float>().data()};
  const auto differentiateRun = [&](auto width, int64_t first, int64_t end) {
    using Floats = pack::Floats<width>;
    for (int64_t next = first; next < end; next += width) {
      const int64_t at = std::min(next, end - width);
      Floats differences[2][3], sum{};
      WX_UNROLL
      for (int i = 0; i < 6; ++i) {
        const float* values = sides[i / 3] + at;
        sum += differences[i / 3][i % 3] =
            pack::load<Floats>(values + steps[i % 3]) - pack::load<Floats>(values - steps[i % 3]);
      }
      pack::Ints<width> isUsable;
      for (int i = 0; i < width; ++i) isUsable[i] = isInner[at + i];
      isUsable = (isUsable != 0) & (sum * 0 == 0);
      WX_UNROLL
      for (int side = 0; side < 2; ++side) {
        Floats squares{};
        WX_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
          const auto part = (Floats)((pack::Ints<width>)differences[side][axis] & isUsable);
          pack::store(gradients[side].along[axis] + at, part);
          squares += part * part;
        }
        pack::store(gradients[side].squares + at, squares);
      }
    }
  };
  const auto parts = static_cast<int>(ceilDiv(count, 16384));
  parallelParts(parts, [&](int part) {
    withPacks([&](auto width) {
      differentiateRun(width, reach + partStart(count, parts, part),
                       reach + partStart(count, parts, part + 1));
    });
  });
}

// A tile has two halves along each axis, and shares one with the next.
Region tilesOn(const Geometry& grid, int64_t half) {
  Region tiles = grid.whole();
  for (int64_t& length : tiles.size) length = std::max<int64_t>(length / half - 1, 1);
  return tiles;
}

// The means over each tile of what addTerms(load, sums) adds, where load(array) gives a pack of its cells.
template <size_t terms>
std::array<Values, terms> tileMeans(const Geometry& grid, int64_t half, const auto& addTerms) {
  Index box{1, 1, 1, 1, 1}, size = box;
  for (int axis = 0; axis < 3; ++axis) {
    box[axis] = std::min(half, grid.size[axis]);
    size[axis] = grid.size[axis] / box[axis];
  }
  Eigen::Array<float, Eigen::Dynamic, terms> halves(product(size), terms),
      columns(roundUp(grid.size[0], pack::widest), terms);
  forEachIndex({}, {0, size[1] - 1, size[2] - 1}, [&](const Index& row) {
    const int64_t first = offsetIn(grid.size, {0, row[1] * box[1], row[2] * box[2]});
    withPacks([&](auto width) {
      using Floats = pack::Floats<width>;
      for (int64_t x = 0; x < grid.size[0]; x += width) {
        Floats sums[terms];
        WX_UNROLL
        for (Floats& sum : sums) sum = Floats{};
        for (int64_t z = 0; z < box[2]; ++z) {
          for (int64_t y = 0, at = first + x + z * grid.size[0] * grid.size[1]; y < box[1];
               ++y, at += grid.size[0])
            addTerms([at](const float* array) { return pack::load<Floats>(array + at); }, sums);
        }
        WX_UNROLL
        for (size_t term = 0; term < terms; ++term) pack::store(&columns(x, term), sums[term]);
      }
    });
    for (int64_t x = 0; x < size[0]; ++x) {
      Eigen::Array<float, 1, terms> sum = columns.row(x * box[0]);
      for (int64_t i = 1; i < box[0]; ++i) sum += columns.row(x * box[0] + i);
      halves.row(offsetIn(size, row) + x) = sum;
    }
  });

  const Region tiles = tilesOn(grid, half);
  const int64_t x = size[0] > 1 ? 1 : 0, y = size[1] > 1 ? size[0] : 0,
                z = size[2] > 1 ? size[0] * size[1] : 0;
  const float share = 1 / static_cast<float>(8 * product(box));
  std::array<Values, terms> means;
  for (size_t term = 0; term < terms; ++term) {
    means[term].resize(tiles.voxelCount());
    float* mean = means[term].data();
    forEachIndex({}, {tiles.size[0] - 1, tiles.size[1] - 1, tiles.size[2] - 1}, [&](const Index& corner) {
      const float* at = &halves(offsetIn(size, corner), term);
      *mean++ = (at[0] + at[x] + at[y] + at[x + y] + at[z] + at[x + z] + at[y + z] + at[x + y + z]) * share;
    });
  }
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
  const int64_t count = grid.voxelCount();
  double along = 0, possible = 1e-30;
  for (const int64_t shift : shifts) {
    for (int64_t at = 0; shift > 0 && at < count; at += stride) {
      const auto times = [&](const float* part) { return part[at] * part[at + shift]; };
      const float product = times(own.along[0]) + times(own.along[1]) + times(own.along[2]);
      along += product * product;
      possible += times(own.squares);
    }
  }
  return (grid.dimension * along / possible - 1) / (grid.dimension - 1);
}

float quantileOf(const Eigen::Ref<const Values>& values, double share) {
  std::vector<float> positive;
  const int64_t stride = values.size() > 8192 ? 13 : 1;
  // A stride over all values could fall in step with the rows, and meet only their empty ends.
  for (int64_t at = 0, left = 1; at < values.size(); ++at) {
    left -= values[at] > 0 ? 1 : 0;
    if (left > 0) continue;
    positive.push_back(values[at]);
    left = stride;
  }
  if (positive.empty()) return 0;
  const auto nth =
      positive.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(positive.size() - 1));
  std::ranges::nth_element(positive, nth);
  return *nth;
}

// So that faint edges count nearly as much as strong ones. The emphasis undoes that.
void level(const Gradients& own, int64_t count) {
  Eigen::Map<Values> squares(own.squares, count), emphasis(own.emphasis, count);
  const auto edges = static_cast<float>(std::max<int64_t>((squares > 0).count(), 1));
  const float faint = std::max(std::pow(0.3F * squares.sqrt().sum() / edges, 2.0F), 1e-30F),
              strong = std::max(quantileOf(squares, 0.99), 1e-30F);
  Eigen::Map<Values>& factors = emphasis;
  factors = (squares + faint).rsqrt();
  for (float* part : own.along) Eigen::Map<Values>(part, count) *= factors;
  emphasis = (squares + faint) / (squares + strong);
  squares /= squares + faint;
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
  constexpr int64_t fewestTiles = 8;
  if (tilesOn(grid, half).voxelCount() < fewestTiles) return std::nullopt;
  const int64_t count = grid.voxelCount(),
                margin = std::max(shifts.back(), strides[grid.dimension - 1]) + pack::widest,
                perSide = Gradients::arrays * (count + 2 * margin);
  const std::shared_ptr<std::byte> memory = allocateHost(2 * perSide * sizeof(float));
  auto* floats = reinterpret_cast<float*>(memory.get());
  const std::array<Gradients, 2> gradients{{{floats, count, margin}, {floats + perSide, count, margin}}};
  const Gradients &fixed = gradients[0], &warped = gradients[1];
  differentiate(images, gradients);
  std::array<double, 2> smoothness{};
  parallelParts(2, [&](int side) {
    level(gradients[side], count);
    smoothness[side] = smoothnessOf(gradients[side], shifts, grid);
  });

  // The product of two gradients' outer products, less their traces, and the most that it could be.
  const float mean = 1 / static_cast<float>(grid.dimension);
  const auto productsOf = [&](const auto& load, int64_t shift) {
    const auto times = [&](const float* own, const float* other) { return load(own) * load(other + shift); };
    const auto along = times(fixed.along[0], warped.along[0]) + times(fixed.along[1], warped.along[1]) +
                       times(fixed.along[2], warped.along[2]),
               squares = times(fixed.squares, warped.squares);
    return std::pair(along * along - mean * squares, (1 - mean) * squares);
  };
  std::vector<Values> scores(shifts.size());
  Values weights;
  std::array<Values, 3> strong;  // the products, and each side's with itself
  parallelParts(static_cast<int>(shifts.size()) + 1, [&](int i) {
    if (i == std::ssize(shifts)) {
      strong = tileMeans<3>(grid, half, [&](const auto& load, auto* sums) {
        const auto own = load(fixed.squares) * load(fixed.emphasis),
                   other = load(warped.squares) * load(warped.emphasis);
        sums[0] += productsOf(load, 0).first * load(fixed.emphasis) * load(warped.emphasis);
        sums[1] += own * own * (1 - mean);
        sums[2] += other * other * (1 - mean);
      });
      return;
    }
    const auto [agreed, possible] =
        tileMeans<2>(grid, half, [&, shift = shifts[i]](const auto& load, auto* sums) {
          const auto products = productsOf(load, shift);
          sums[0] += products.first;
          sums[1] += products.second;
        });
    scores[i] = agreed / (possible + 1e-3F);
    if (i == 0) weights = possible;
  });
  const Eigen::ArrayX<bool> counts = weights > quantileOf(weights, 0.75) / 4;
  if (counts.count() < fewestTiles) return std::nullopt;
  int64_t wins = 0;
  for (const Values& shifted : std::span(scores).subspan(1)) wins += (counts && scores[0] > shifted).count();

  EdgeAgreement agreement = correlationsOf(strong, tilesOn(grid, half));
  agreement.tiles = counts.count();
  agreement.smoothness = std::ranges::min(smoothness);
  agreement.wins =
      static_cast<double>(wins) / static_cast<double>(agreement.tiles * (std::ssize(shifts) - 1));
  return agreement;
}

}  // namespace warpix
