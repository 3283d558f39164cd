#include "Components/Filters/Filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "Common/Base/Error.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Filters/Convolution.h"
#include "Components/Filters/Mean.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

constexpr int64_t largestRadius = 1'000'000'000'000;
constexpr double largestSigmaInVoxels = 1e6;

template <class T>
std::array<T, maxAxes> perAxis(const std::vector<T>& values, const Geometry& grid, const char* name) {
  if (values.size() != 1 && std::ssize(values) != grid.dimension) {
    throw Error(
        "The {} has {} values, and the image is {}-D. Give one for all axes, or one for each, x first.", name,
        values.size(), grid.dimension);
  }
  std::array<T, maxAxes> all{};
  for (int axis = 0; axis < grid.dimension; ++axis) all[axis] = values[values.size() == 1 ? 0 : axis];
  return all;
}

// Offsets from `length - 1` on all read the edge, so one weight stands for them.
std::vector<double> gaussianWeights(double sigma, GaussianKind kind, int64_t length) {
  std::vector<double> weights;
  if (kind == GaussianKind::ItkRecursive) {
    // Below this the other weights are beyond a double's precision.
    const Taps taps = recursiveGaussianTaps(sigma > 0.03 ? sigma : 0);
    weights.assign(taps.begin(), taps.end());
  } else {
    weights = gaussianSamples(sigma, 4);
  }
  if (weights.empty() || length == 1) return {};
  if (std::ssize(weights) > length) {
    weights[length - 1] = std::accumulate(weights.begin() + length - 1, weights.end(), 0.0);
    weights.resize(length);
  }
  const double mass = 2 * std::accumulate(weights.begin(), weights.end(), 0.0) - weights[0];
  for (double& weight : weights) weight /= mass;
  return weights;
}

Stencil stencilAlong(int axis, const std::vector<double>& half) {
  Stencil stencil{.weights = {half.rbegin(), half.rend()}};
  stencil.weights.insert(stencil.weights.end(), half.begin() + 1, half.end());
  stencil.size[axis] = std::ssize(stencil.weights);
  return stencil;
}

PixelType realTypeFor(PixelType from, PixelType to) {
  const auto fitsFloat = [](PixelType type) { return bytesOf(type) <= 2 || type == PixelType::Float32; };
  return fitsFloat(from) && fitsFloat(to) ? PixelType::Float32 : PixelType::Float64;
}

}  // namespace

Filter Filter::mean(const Geometry& grid, const std::vector<int64_t>& radius) {
  Mean mean{perAxis(radius, grid, "radius")};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    int64_t& own = mean.radius[axis];
    if (own < 0 || own > largestRadius)
      throw Error("The radius {} is not possible. Give a number of voxels from 0 to {}.", own, largestRadius);
    if (grid.size[axis] == 1) own = 0;
    mean.terms *= static_cast<double>(2 * own + 1);
  }
  return Filter(mean);
}

Filter Filter::gaussian(const Geometry& grid, const std::vector<double>& sigma, GaussianKind kind) {
  const PerAxis physical = perAxis(sigma, grid, "sigma");
  Symmetric weights;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double spacing = std::abs(grid.spacing[axis]);
    const double inVoxels = physical[axis] == 0 ? 0 : physical[axis] / spacing;
    if (!(inVoxels >= 0 && inVoxels <= largestSigmaInVoxels)) {
      throw Error(
          "The sigma {} is not possible. Give one from 0 to {}, a million times the spacing of axis {}.",
          physical[axis], largestSigmaInVoxels * spacing, axis);
    }
    weights[axis] = gaussianWeights(inVoxels, kind, grid.size[axis]);
  }
  return Filter(weights);
}

Filter Filter::convolution(const Geometry& grid, const Image& kernel) {
  const Geometry& own = kernel.geometry();
  if (kernel.info().channels != 1)
    throw Error("The kernel has {} channels. Give one with a single channel.", kernel.info().channels);
  // Some formats drop a last axis of length 1.
  for (int axis = std::min(own.dimension, grid.dimension); axis < maxAxes; ++axis) {
    if (own.size[axis] == 1 && grid.size[axis] == 1) continue;
    throw Error(
        "The kernel is {}-D ({}) and the image is {}-D ({}). Give a kernel of the image's dimension, with a "
        "length of 1 along any axis to leave alone.",
        own.dimension, own.sizeText(), grid.dimension, grid.sizeText());
  }
  const Image exact = convertPixels(kernel, PixelType::Float64);
  Stencil stencil{own.size, {exact.values<double>().begin(), exact.values<double>().end()}};
  if (!std::ranges::all_of(stencil.weights, [](double weight) { return std::isfinite(weight); }))
    throw Error("The kernel holds NaN or an infinite value. Give one with finite weights.");
  return Filter(std::move(stencil));
}

bool Filter::changesNothing() const { return !std::holds_alternative<Stencil>(kind_) && reach() == Index{}; }

std::optional<Digits> Filter::digitsFor(PixelType from, PixelType to) const {
  const Mean* mean = std::get_if<Mean>(&kind_);
  if (mean == nullptr || !isInteger(from) || !isInteger(to) || mean->terms > Digits::mostTerms)
    return std::nullopt;
  uint64_t terms = 1;
  for (const int64_t radius : mean->radius) terms *= 2 * radius + 1;
  return Digits(from, terms);
}

Planes Filter::applyToReals(Backend& backend, Planes planes) const {
  if (const Mean* mean = std::get_if<Mean>(&kind_))
    return windowMeans(backend, std::move(planes), mean->radius);
  if (const Stencil* stencil = std::get_if<Stencil>(&kind_)) return convolved(backend, planes, *stencil);
  const auto& weights = std::get<Symmetric>(kind_);
  SeparableTaps taps;
  for (int axis = 0; axis < maxAxes; ++axis) {
    taps[axis].assign(weights[axis].begin(), weights[axis].end());
    if (planes.type == PixelType::Float64 && !weights[axis].empty())
      planes = convolved(backend, planes, stencilAlong(axis, weights[axis]));
  }
  if (planes.type == PixelType::Float32) convolve(backend, planes, taps, Border::Repeat);
  return planes;
}

ImageBuffer Filter::apply(Backend& backend, const ImageBuffer& image, PixelType resultType,
                          ClipCount* clipped) const {
  const PixelType from = image.info.pixelType;
  if (!runsOn(backend, from, resultType)) {
    throw opencl::Error(
        opencl::Error::Cause::Build,
        fmt::format(R"(Filtering "{}" into "{}" pixels needs doubles, which the device lacks.)", nameOf(from),
                    nameOf(resultType)));
  }
  ImageInfo info = image.info;
  info.pixelType = resultType;
  if (changesNothing() && resultType == from) {
    ImageBuffer result{info, backend.allocate(info.byteCount())};
    backend.copy(image.pixels, result.pixels);
    return result;
  }
  const std::optional<Digits> digits = changesNothing() ? std::nullopt : digitsFor(from, resultType);
  if (!digits) {
    const Planes planes = applyToReals(backend, toPlanes(backend, image, realTypeFor(from, resultType)));
    return fromPlanes(backend, planes, info, clipped);
  }
  ImageBuffer means = [&] {
    const Planes sums = windowMeans(backend, digits->split(backend, image), reach());
    return digits->meansOf(backend, sums, image.info);
  }();
  return resultType == from ? means : copy().apply(backend, means, resultType, clipped);
}

bool Filter::runsOn(Backend& backend, PixelType from, PixelType to) const {
  if (backend.queue() == nullptr || backend.queue()->device().hasDouble) return true;
  return realTypeFor(from, to) == PixelType::Float32 ||
         (from == to && (changesNothing() || digitsFor(from, to)));
}

Index Filter::reach() const {
  if (const Mean* mean = std::get_if<Mean>(&kind_)) return mean->radius;
  const Stencil* stencil = std::get_if<Stencil>(&kind_);
  Index reach{};
  for (int axis = 0; axis < maxAxes; ++axis) {
    reach[axis] = stencil != nullptr ? stencil->size[axis] / 2
                                     : std::max<int64_t>(std::ssize(std::get<Symmetric>(kind_)[axis]) - 1, 0);
  }
  return reach;
}

int64_t Filter::cost() const {
  if (const Stencil* stencil = std::get_if<Stencil>(&kind_)) return product(stencil->size);
  const Index all = reach();
  return std::holds_alternative<Mean>(kind_) ? 1 : std::accumulate(all.begin(), all.end(), int64_t{1});
}

size_t Filter::bytesPerValue(PixelType from, PixelType to) const {
  if (changesNothing() && from == to) return bytesOf(to);
  const std::optional<Digits> digits = digitsFor(from, to);
  const size_t realBytes = bytesOf(realTypeFor(from, to));
  return digits ? std::max(digits->bytesPerValue(), realBytes) : realBytes;
}

Image windowImage(WindowKind kind, int dimension) {
  if (dimension < 1 || dimension > maxAxes)
    throw Error("There is no window of {} dimensions. Ask for 1 to {}.", dimension, maxAxes);
  Geometry grid{.dimension = dimension};
  std::fill_n(grid.size.begin(), dimension, 3);
  std::fill_n(grid.origin.begin(), dimension, -1);
  Image image({grid, PixelType::Float64});
  for (int64_t i = 0; i < grid.voxelCount(); ++i) {
    int axesOffCentre = 0;
    for (int64_t axis = 0, rest = i; axis < dimension; ++axis, rest /= 3)
      axesOffCentre += rest % 3 == 1 ? 0 : 1;
    double& weight = image.values<double>()[i];
    switch (kind) {  // clang-format off
      case WindowKind::Cross: weight = axesOffCentre <= 1 ? 1 : 0; break;
      case WindowKind::Cube: weight = 1; break;
      case WindowKind::Mean: weight = 1 / static_cast<double>(grid.voxelCount()); break;
      case WindowKind::Gauss: weight = std::ldexp(1.0, -dimension - axesOffCentre); break;
    }  // clang-format on
  }
  return image;
}

}  // namespace warpix
