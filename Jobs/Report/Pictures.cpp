#include "Jobs/Report/Pictures.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "Common/Base/Parallel.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/IO/Compression.h"
#include "Common/Image/Bounds.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Report/Views.h"

namespace warpix {
namespace {

using Layer = std::vector<uint16_t>;

constexpr int64_t pixelBudget = 3'000'000;  // of all slices together
constexpr int64_t mostSlices = 65;
constexpr size_t byteBudget = 9'500'000;  // of their text

struct Limits {
  double side;         // of a picture, in pixels
  double samples;      // along each side of a pixel that is larger than a voxel
  double latticeSide;  // in nodes
  double lines;        // of the deformed grid
};

Limits limitsOf(const RegisteredPair& pair) {
  if (pair.spaceDimension() == 2) return pair.isSeries ? Limits{384, 2, 64, 24} : Limits{1024, 4, 192, 36};
  return {pair.isSeries ? 160.0 : 256.0, 2, 56, 24};
}

// Every n-th index along an axis, with a given one among them.
struct Picks {
  int64_t first = 0, stride = 1, count = 1, anchor = 0;

  Picks() = default;
  Picks(int64_t size, int64_t most, int64_t through)
      : first(through % ceilDiv(size, most)),
        stride(ceilDiv(size, most)),
        count(ceilDiv(size - first, stride)),
        anchor(through / stride) {}

  std::vector<int64_t> indices() const {
    std::vector<int64_t> all(count);
    for (int64_t i = 0; i < count; ++i) all[i] = first + i * stride;
    return all;
  }
};

std::string base64Of(const std::vector<std::vector<std::byte>>& pieces) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  uint32_t bits = 0;
  int count = 0;
  for (const std::vector<std::byte>& piece : pieces) {
    for (const std::byte byte : piece) {
      bits = bits << 8 | static_cast<uint32_t>(byte);
      for (count += 8; count >= 6; count -= 6) text += digits[bits >> (count - 6) & 63];
    }
  }
  if (count > 0) text += digits[bits << (6 - count) & 63];
  return text;  // browsers need no padding
}

// Keeps equal layers once, as the fixed image is the same before and after.
class LayerStore {
 public:
  int add(const Layer& layer) {
    std::string bytes(2 * layer.size(), 0);
    for (size_t at = 0; at < layer.size(); ++at) {
      const auto step = static_cast<int16_t>(layer[at] - (at == 0 ? 0 : layer[at - 1]));
      const int code = step < 0 ? -2 * step - 1 : 2 * step;
      bytes[at] = static_cast<char>(code & 255);
      bytes[layer.size() + at] = static_cast<char>(code >> 8);
    }
    return numbers_.try_emplace(std::move(bytes), static_cast<int>(numbers_.size())).first->second;
  }

  std::vector<std::string> packed() const {
    std::vector<std::string> layers(numbers_.size());
    for (const auto& [layer, number] : numbers_) layers[number] = layer;
    parallelFor(std::ssize(layers), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) layers[i] = base64Of(zlibStream(asBytes(layers[i])));
    });
    return layers;
  }

 private:
  std::unordered_map<std::string, int> numbers_;
};

Layer codesOf(std::span<const int64_t> values, const std::vector<int64_t>& labels) {
  Layer layer(values.size());
  std::ranges::transform(values, layer.begin(), [&](int64_t value) {
    const auto found = std::ranges::lower_bound(labels, value);
    return found != labels.end() && *found == value ? 1 + (found - labels.begin()) % 65535 : 0;
  });
  return layer;
}

// A stack of the fixed image's own slices, under square axes even if the image is sheared.
class Plane {
 public:
  Plane(const RegisteredPair& pair, const View& view) : pair_(pair), limits_(limitsOf(pair)) {
    const Geometry& image = pair.grid();
    const Matrix direction = directionOf(image);
    const std::array<int, 3> nearest = nearestAxes(pair.headerDirection, pair.spaceDimension());
    const auto along = [&](int world) -> Vector {
      return direction.col(nearest[world]).normalized() *
             std::copysign(1.0, pair.headerDirection(world, nearest[world]));
    };
    const std::array<int, 2> inPlane{nearest[view.across], nearest[view.down]};
    throughAxis_ = nearest[view.through];
    basis_.col(0) = along(view.across);
    const Vector down = view.downSign * along(view.down);
    basis_.col(1) = (down - basis_.col(0) * basis_.col(0).dot(down)).normalized();
    if (pair.spaceDimension() == 3) basis_.col(2) = direction.col(throughAxis_);

    Bounds slice{Vector::Zero(), Vector::Zero()};
    for (const int axis : inPlane) {
      slice.low[axis] = -0.5;
      slice.high[axis] = static_cast<double>(image.size[axis]) - 0.5;
    }
    const Bounds box = slice.mapped({basis_.transpose() * indexToWorld(image).linear});
    corner_ = indexToWorld(image).offset + basis_.leftCols<2>() * box.low.head<2>();
    const Vector extent = box.high - box.low;
    const double leastStep = extent.head<2>().maxCoeff() / limits_.side;
    for (int side = 0; side < 2; ++side) {
      const double voxel = image.spacing[inPlane[side]];
      pictures_.extent[side] = extent[side];
      pictures_.pixels[side] = std::max<int64_t>(1, std::llround(extent[side] / std::max(voxel, leastStep)));
      samples_[side] = std::llround(std::clamp(leastStep / voxel, 1.0, limits_.samples));
      pictures_.lattice[side] =
          2 + std::llround(limits_.latticeSide * extent[side] / extent.head<2>().maxCoeff());
    }
    if (pair.spaceDimension() == 2) return;
    pictures_.name = view.name;
    pictures_.sides = view.sides;
  }

  int64_t pixelCount() const { return pictures_.pixels[0] * pictures_.pixels[1]; }
  double longestSide() const { return std::max(pictures_.extent[0], pictures_.extent[1]); }

  PlanePictures draw(int64_t slices, const Index& through, const Picks& frames, const Pictures& scales,
                     const std::vector<int64_t>& labels, LayerStore& store) {
    if (pair_.spaceDimension() == 3)
      slices_ = {pair_.grid().size[throughAxis_], slices, through[throughAxis_]};
    pictures_.indices = slices_.indices();
    pictures_.anchor = slices_.anchor;
    grid_ = samplingGrid(frames, samples_);
    std::vector<std::vector<Layer>> layers(slices_.count * frames.count);
    const auto fill = [&](const std::function<Layer(int64_t)>& make) {
      parallelFor(std::ssize(layers), 1, [&](int64_t begin, int64_t end) {
        for (int64_t slice = begin; slice < end; ++slice) layers[slice].push_back(make(slice));
      });
    };
    for (const When when : {When::Before, When::After}) {
      const RegisteredPair::Comparison both = pair_.compare(grid_, when);
      fill([&](int64_t slice) { return greys(both.reference, slice, scales.fixedGreys); });
      fill([&](int64_t slice) { return greys(both.moving, slice, scales.movingGreys); });
    }
    const Image determinants = pair_.determinants(grid_);
    fill([&](int64_t slice) { return ratios(determinants, slice, scales.largestRatio); });
    fill([&](int64_t slice) { return lattice(slice, scales.lineSpacing); });
    const auto fillLabels = [&](const Source& map, const TransformChain& chain) {
      const Warp warp{chain, samplingGrid(frames, {1, 1}), {.product = Product::Labels}, &map};
      const Image sampled = convertPixels(
          Resampler(nativeBackend(), warp, {cappedHostMemory() / 4}).computeAll(), PixelType::Int64);
      fill([&](int64_t slice) {
        return codesOf(sampled.values<int64_t>().subspan(slice * pixelCount(), pixelCount()), labels);
      });
    };
    if (pair_.fixedLabels) {
      fillLabels(*pair_.fixedLabels, pair_.identity);
      for (const When when : {When::Before, When::After})
        fillLabels(*pair_.movingLabels, pair_.chainOf(when));
    }
    for (const std::vector<Layer>& ofSlice : layers) {
      std::ranges::transform(ofSlice, std::back_inserter(pictures_.slices.emplace_back()),
                             [&](const Layer& layer) { return store.add(layer); });
    }
    return pictures_;
  }

 private:
  struct Pixel {
    double mean, least;  // NaN if no sample has a value
    Vector place;        // in the sampling grid
  };

  Geometry samplingGrid(const Picks& frames, const std::array<int64_t, 2>& samples) const {
    const Geometry& image = pair_.grid();
    Geometry grid{.dimension = image.dimension};
    Vector origin = corner_;
    for (int side = 0; side < 2; ++side) {
      grid.size[side] = pictures_.pixels[side] * samples[side];
      grid.spacing[side] = pictures_.extent[side] / static_cast<double>(grid.size[side]);
      origin += basis_.col(side) * grid.spacing[side] / 2;
    }
    const auto pick = [&](int axis, int imageAxis, const Picks& picks) {
      grid.size[axis] = picks.count;
      grid.spacing[axis] = image.spacing[imageAxis] * static_cast<double>(picks.stride);
      origin += basis_.col(axis) * image.spacing[imageAxis] * static_cast<double>(picks.first);
    };
    if (pair_.spaceDimension() == 3) pick(2, throughAxis_, slices_);
    if (pair_.isSeries) pick(image.dimension - 1, image.dimension - 1, frames);
    for (int row = 0; row < grid.dimension; ++row) {
      grid.origin[row] = origin[row];
      for (int column = 0; column < grid.dimension; ++column)
        grid.direction[row][column] = basis_(row, column);
    }
    return grid;
  }

  // Of a position in pixels.
  Vector placeOf(double x, double y, int64_t slice) const {
    const int64_t frame = slice / grid_.size[2];
    return {(x + 0.5) * static_cast<double>(samples_[0]) - 0.5,
            (y + 0.5) * static_cast<double>(samples_[1]) - 0.5, static_cast<double>(slice % grid_.size[2]),
            static_cast<double>(frame)};
  }

  Layer encoded(const Image& sampled, int64_t slice, const std::function<int(const Pixel&)>& code) const {
    const float* values = sampled.values<float>().data() + slice * grid_.size[0] * grid_.size[1];
    Layer layer;
    layer.reserve(pixelCount());
    for (int64_t y = 0; y < pictures_.pixels[1]; ++y) {
      for (int64_t x = 0; x < pictures_.pixels[0]; ++x) {
        double sum = 0, count = 0, least = INFINITY;
        for (int64_t row = y * samples_[1]; row < (y + 1) * samples_[1]; ++row) {
          for (const double value : std::span(values + row * grid_.size[0] + x * samples_[0], samples_[0])) {
            if (!std::isfinite(value)) continue;
            sum += value;
            least = std::min(least, value);
            ++count;
          }
        }
        layer.push_back(
            code({sum / count, least, placeOf(static_cast<double>(x), static_cast<double>(y), slice)}));
      }
    }
    return layer;
  }

  Layer greys(const Image& sampled, int64_t slice, const GreyScale& scale) const {
    return encoded(sampled, slice, [&](const Pixel& pixel) {
      if (std::isnan(pixel.mean)) return 0;
      return static_cast<int>(std::clamp((pixel.mean - scale.zero) / scale.step + 0.5, 1.0, 65535.0));
    });
  }

  Layer ratios(const Image& determinants, int64_t slice, double largest) const {
    const AffineMap toWorld = indexToWorld(grid_);
    const double scale = 1 / std::log(largest);
    return encoded(determinants, slice, [&](const Pixel& pixel) {
      if (!pair_.isInMask(toWorld(pixel.place))) return 1;
      if (pixel.least <= 0 || std::isnan(pixel.mean)) return 0;
      return static_cast<int>(128 + std::lround(64 * std::clamp(scale * std::log(pixel.mean), -1.0, 1.0)));
    });
  }

  // Of the plane's three axes, the two that the transform turns least out of the slice.
  std::array<int, 2> gridAxes() const {
    if (pair_.spaceDimension() == 2) return {0, 1};
    const Matrix turned = inverseOf(basis_) * pair_.linearPart * basis_;
    const auto area = [&](const std::array<int, 2>& axes) {
      return std::abs(turned(axes[0], 0) * turned(axes[1], 1) - turned(axes[0], 1) * turned(axes[1], 0));
    };
    return std::ranges::max({std::array{0, 1}, std::array{0, 2}, std::array{1, 2}}, {}, area);
  }

  Layer lattice(int64_t slice, double lineSpacing) const {
    const auto [across, down] = pictures_.lattice;
    const AffineMap toWorld = indexToWorld(grid_);
    const Matrix toLines = inverseOf(basis_) / lineSpacing;
    const Vector middle = (toLines * pair_.chain.map(centreOf(grid_))).array().round();
    const std::array<int, 2> axes = gridAxes();
    const auto pixelOf = [&](int64_t node, int side) {
      return static_cast<double>(node * (pictures_.pixels[side] - 1)) /
             static_cast<double>(pictures_.lattice[side] - 1);
    };
    const int64_t nodes = across * down;
    Layer layer(2 * nodes);
    for (int64_t node = 0; node < nodes; ++node) {
      const Vector place = placeOf(pixelOf(node % across, 0), pixelOf(node / across, 1), slice);
      const Vector lines = toLines * pair_.chain.map(toWorld(place)) - middle;
      for (int side = 0; side < 2; ++side) {
        layer[side * nodes + node] =
            std::lround(std::fmin(std::fmax(32768 + 64 * lines[axes[side]], 0), 65535));
      }
    }
    return layer;
  }

  const RegisteredPair& pair_;
  Limits limits_;
  PlanePictures pictures_;
  Matrix basis_ = Matrix::Identity();  // across, down, through and time
  Vector corner_;                      // at the top left of the image's first slice
  std::array<int64_t, 2> samples_{};
  int throughAxis_;
  Picks slices_;
  Geometry grid_;
};

double roundLengthNear(double length) {
  const double decade = std::pow(10, std::floor(std::log10(length)));
  return decade * std::ranges::min({1.0, 2.0, 3.0, 5.0, 8.0, 10.0}, {}, [&](double factor) {
           return std::abs(std::log(factor * decade / length));
         });
}

double largestRatioFor(const JacobianFigures& jacobian) {
  for (const double ratio : {1.1, 1.25, 1.5, 2.0, 3.0}) {
    if (jacobian.least * ratio >= 1 && jacobian.most <= ratio) return ratio;
  }
  return 4;
}

// Fine enough for a window of a twentieth, but no finer than the image itself: noise does not deflate.
GreyScale greyScaleOf(const Image& image, const GreyRange& window) {
  const double span = window.high - window.low;
  const double step = std::max(span / 1024, isInteger(image.pixelType()) ? std::min(1.0, span / 128) : 0.0);
  return {window, window.low - 16384 * step, step};
}

// With slices of about so many pixels together.
Pictures drawWithin(int64_t budget, const RegisteredPair& pair, const Figures& figures) {
  const JacobianFigures& jacobian = figures.jacobian;
  const Geometry& image = pair.grid();
  std::vector<Plane> planes;
  int64_t pixels = 0;
  double longestSide = 0;
  for (const View& view : std::span(views).first(pair.spaceDimension() == 2 ? 1 : 3)) {
    const Plane& plane = planes.emplace_back(pair, view);
    pixels += plane.pixelCount();
    longestSide = std::max(longestSide, plane.longestSide());
  }
  pixels = std::max<int64_t>(pixels, 1);
  Index through = jacobian.leastAt;
  if (jacobian.foldedVoxels == 0) {
    const Region region = pair.regionInMask();
    for (int axis = 0; axis < image.dimension; ++axis)
      through[axis] = region.start[axis] + region.size[axis] / 2;
  }
  Picks frames;
  if (pair.isSeries) {
    constexpr int64_t mostVolumes = 12;
    const int64_t most =
        planes.size() == 1 ? std::clamp<int64_t>(budget / pixels, 1, mostSlices) : mostVolumes;
    frames = {frameCountOf(image), most, through[image.dimension - 1]};
  }
  const int64_t slices = std::clamp<int64_t>(budget / (pixels * frames.count), 1, mostSlices);

  Pictures pictures;
  pictures.fixedGreys = greyScaleOf(pair.inputs.fixed, pair.fixedRange);
  pictures.movingGreys = greyScaleOf(pair.inputs.moving, pair.movingRange);
  pictures.frames = frames.indices();
  pictures.anchorFrame = frames.anchor;
  pictures.lineSpacing = roundLengthNear(longestSide / limitsOf(pair).lines);
  pictures.largestRatio = largestRatioFor(jacobian);
  LayerStore store;
  for (Plane& plane : planes)
    pictures.planes.push_back(plane.draw(slices, through, frames, pictures, figures.labels, store));
  pictures.layers = store.packed();
  return pictures;
}

}  // namespace

Pictures drawPictures(const RegisteredPair& pair, const Figures& figures) {
  Pictures pictures = drawWithin(pixelBudget, pair, figures);
  size_t bytes = 0, pixels = 0;
  for (const std::string& layer : pictures.layers) bytes += layer.size();
  if (bytes <= byteBudget) return pictures;
  for (const PlanePictures& plane : pictures.planes)
    pixels += plane.slices.size() * plane.pixels[0] * plane.pixels[1];
  return drawWithin(static_cast<int64_t>(pixels * byteBudget / bytes), pair, figures);
}

}  // namespace warpix
