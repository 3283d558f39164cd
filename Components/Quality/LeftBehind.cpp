#include "Components/Quality/LeftBehind.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Components/Inverses/BoxGrid.h"
#include "Components/Pyramids/Pyramid.h"

namespace warpix {
namespace {

using PixelArray = Eigen::Map<Eigen::ArrayXf>;

PixelArray valuesOf(const Image& image) {
  return {image.values<float>().data(), image.geometry().voxelCount()};
}

struct JudgedTile {
  Index corner;
  float error;  // the mean squared difference
  float fixedVariance, warpedVariance;

  float variance() const { return std::max(fixedVariance, warpedVariance); }
};

// Both images with a mean of 0, a variance of 1 and the same sign, slightly blurred.
class Tiling {
 public:
  explicit Tiling(const Thumbnails& images)
      : fixed_(slightlyBlurred(images.fixed)),
        warped_(slightlyBlurred(images.warped)),
        grid_(fixed_.geometry()) {
    PixelArray fixed = valuesOf(fixed_), warped = valuesOf(warped_);
    double count = 0, fixedSum = 0, warpedSum = 0;
    for (int64_t at = 0; at < fixed.size(); ++at) {
      if (!images.isInMasks.empty() && images.isInMasks[at] == 0) fixed[at] = NAN;
      if (std::isnan(fixed[at] + warped[at])) continue;
      ++count;
      fixedSum += fixed[at];
      warpedSum += warped[at];
    }
    fixed -= static_cast<float>(fixedSum / count);
    warped -= static_cast<float>(warpedSum / count);
    double fixedSquares = 0, warpedSquares = 0, products = 0;
    for (int64_t at = 0; at < fixed.size(); ++at) {
      const double own = fixed[at], other = warped[at];
      if (std::isnan(own + other)) continue;
      fixedSquares += own * own;
      warpedSquares += other * other;
      products += own * other;
    }
    fixed *= static_cast<float>(std::sqrt(count / fixedSquares));
    warped *= static_cast<float>(std::copysign(std::sqrt(count / warpedSquares), products));
    for (int axis = 0; axis < grid_.dimension; ++axis)
      side_[axis] = std::min<int64_t>(grid_.dimension == 2 ? 10 : 6, grid_.size[axis]);
  }

  // Without those that an image does not fill. In 2-D they overlap, or there would be too few.
  std::vector<JudgedTile> tiles() const {
    Index step = side_, last{};
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      if (grid_.dimension == 2) step[axis] = ceilDiv(step[axis], 2);
      last[axis] = (grid_.size[axis] - side_[axis]) / step[axis];
    }
    std::vector<JudgedTile> found;
    forEachIndex({}, last, [&](const Index& number) {
      const Index corner{number[0] * step[0], number[1] * step[1], number[2] * step[2]};
      const float error = errorOf(corner, corner, INFINITY);
      if (std::isfinite(error))
        found.push_back({corner, error, varianceOf(fixed_, corner), varianceOf(warped_, corner)});
    });
    return found;
  }

  // Whether each image has the other's tile with less than this error, though not close by. That of the tile
  // with more structure must explain most of it.
  bool hasMoved(const JudgedTile& tile, float mostError) const {
    constexpr int64_t close = 2, far = 8;
    const auto isFar = [&](Side side, float variance) {
      const float limit = variance == tile.variance() ? std::min(mostError, 0.3F * variance) : mostError;
      return !isFound(tile, side, close, limit) && isFound(tile, side, far, limit);
    };
    return isFar(Side::Fixed, tile.fixedVariance) && isFar(Side::Moving, tile.warpedVariance);
  }

  Vector centreOf(const JudgedTile& tile) const {
    return indexToWorld(grid_)(toVector(tile.corner) + (toVector(side_) - Vector::Ones()) / 2);
  }

 private:
  // Looks for one side's tile in the other image.
  bool isFound(const JudgedTile& tile, Side side, int64_t reach, float limit) const {
    Index first{}, last{};
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      first[axis] = std::max<int64_t>(tile.corner[axis] - reach, 0);
      last[axis] = std::min(tile.corner[axis] + reach, grid_.size[axis] - side_[axis]);
    }
    bool found = false;
    forEachIndex(first, last, [&](const Index& there) {
      found = found || (side == Side::Fixed ? errorOf(tile.corner, there, limit)
                                            : errorOf(there, tile.corner, limit)) < limit;
    });
    return found;
  }

  // Gives up once it has passed `enough`.
  float errorOf(const Index& here, const Index& there, float enough) const {
    const float *fixed = fixed_.values<float>().data() + offsetIn(grid_.size, here),
                *warped = warped_.values<float>().data() + offsetIn(grid_.size, there);
    const auto count = static_cast<float>(product(side_));
    float sum = 0;
    for (int64_t z = 0; z < side_[2]; ++z) {
      for (int64_t y = 0; y < side_[1]; ++y) {
        const int64_t row = grid_.size[0] * (y + grid_.size[1] * z);
        using Row = Eigen::Map<const Eigen::ArrayXf>;
        sum += (Row(fixed + row, side_[0]) - Row(warped + row, side_[0])).square().sum();
        if (!(sum <= enough * count)) return INFINITY;
      }
    }
    return sum / count;
  }

  float varianceOf(const Image& image, const Index& corner) const {
    const float* values = image.values<float>().data() + offsetIn(grid_.size, corner);
    float sum = 0, squares = 0;
    forEachIndex({}, {0, side_[1] - 1, side_[2] - 1}, [&](const Index& row) {
      const Eigen::Map<const Eigen::ArrayXf> own(values + offsetIn(grid_.size, row), side_[0]);
      sum += own.sum();
      squares += own.square().sum();
    });
    const auto count = static_cast<float>(product(side_));
    return (squares - sum * sum / count) / count;
  }

  Image fixed_, warped_;
  const Geometry& grid_;
  Index side_{1, 1, 1, 1, 1};
};

}  // namespace

LeftBehind leftBehindIn(const Thumbnails& images) {
  constexpr int64_t mostSearches = 32;
  const Tiling tiling(images);
  std::vector<JudgedTile> tiles = tiling.tiles();
  if (tiles.empty()) return {};
  std::ranges::sort(tiles, {}, &JudgedTile::variance);
  std::erase_if(tiles, [faint = tiles[tiles.size() * 3 / 4].variance() / 10](const JudgedTile& own) {
    return own.variance() <= faint;
  });
  if (tiles.size() < 16) return {};
  const auto structured = static_cast<double>(tiles.size());
  std::ranges::sort(tiles, std::greater(), &JudgedTile::error);
  const float usual = tiles[tiles.size() / 2].error;
  std::erase_if(tiles, [&](const JudgedTile& own) { return own.error <= std::max(4 * usual, 0.25F); });

  const int64_t searches = std::min(mostSearches, std::ssize(tiles));
  const auto searched = [&](int64_t i) -> const JudgedTile& {
    return tiles[partStart(std::ssize(tiles), searches, i)];
  };
  std::vector<uint8_t> hasMoved(searches);
  parallelFor(searches, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const JudgedTile& tile = searched(i);
      hasMoved[i] = tiling.hasMoved(tile, std::min(tile.error / 5, 3 * usual)) ? 1 : 0;
    }
  });
  const int64_t moved = std::ranges::count(hasMoved, 1) * std::ssize(tiles) / std::max<int64_t>(searches, 1);
  if (moved < 5) return {};  // a few find a match by chance
  const int64_t plainest = std::ranges::find(hasMoved, 1) - hasMoved.begin();
  return {static_cast<double>(moved) / structured, tiling.centreOf(searched(plainest))};
}

}  // namespace warpix
