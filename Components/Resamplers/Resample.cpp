#include "Components/Resamplers/Resample.h"

#include <algorithm>
#include <limits>

#include "Common/Frames.h"
#include "Common/Parallel.h"
#include "Common/Regions.h"
#include "Components/Filters/Conversion.h"
#include "Components/Filters/Convolution.h"
#include "Components/Resamplers/Tile.h"

namespace warpix {
namespace {

// Float resolves 1e-4 of a voxel up to this index.
constexpr int64_t longestTileAxis = 2048;
// Keeps a launch short, which display drivers insist on.
constexpr int64_t largestTile = int64_t{1} << 25;
// Below this a tile is nearly all halo, and splitting it saves no memory.
constexpr int64_t smallestTile = 2048;

math::PixelFormat formatOf(PixelType type) {
  if (!isInteger(type)) return {0, 0, sizeof(float), 0, {}};
  return visitPixelType(type, []<class T>(T) -> math::PixelFormat {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, int>>;
    return {
        Limits::min(), static_cast<int64_t>(std::min<uint64_t>(Limits::max(), INT64_MAX)), sizeof(T), 1, {}};
  });
}

Image widened(const Image& floats) {
  Image doubles({floats.geometry(), PixelType::Float64});
  std::ranges::copy(floats.values<float>(), doubles.values<double>().begin());
  return doubles;
}

class Resampler {
 public:
  Resampler(Backend& backend, const Image& source, const TransformChain& chain, const Geometry& grid,
            const ResampleSettings& settings)
      : backend_(backend),
        source_(source),
        settings_(settings),
        chain_(chain),
        nodes_(backend.upload(chain_.nodes())),
        result_({grid, isInteger(settings.pixelType) ? settings.pixelType : PixelType::Float32}),
        halo_(std::ssize(splinePrefilterTaps(order()))) {
    // Natively the cap is advice, and tiny tiles would only cost time.
    budget_ = std::max<size_t>(backend.availableMemory(), onDevice() ? 0 : size_t{16} << 20) / 10 * 9;
    const Region whole = source.geometry().whole();
    if (fits(whole, std::min(grid.voxelCount(), whole.voxelCount() / 8)))
      wholeSource_ = coefficientsOf(whole);
  }

  Resampled run() {
    fill(result_.geometry().whole());
    return {settings_.pixelType == PixelType::Float64 ? widened(result_) : result_, clipped_};
  }

 private:
  bool onDevice() const { return backend_.queue() != nullptr; }
  int order() const { return settings_.interpolator.order; }
  int dimension() const { return result_.geometry().dimension; }

  bool fits(const Region& part, int64_t tileVoxels) const {
    // A device holds the source as it came, as floats, and once more while it filters.
    const size_t floats = part.voxelCount() * sizeof(float),
                 original = part.voxelCount() * bytesOf(source_.pixelType());
    const size_t preparing = floats + (onDevice() ? std::max(original, floats) : original);
    const size_t working =
        floats + (onDevice() ? tileVoxels * (bytesOf(result_.pixelType()) + sizeof(uint32_t)) : 0);
    const size_t largest =
        std::max({floats, original, tileVoxels * std::max(bytesOf(result_.pixelType()), sizeof(uint32_t))});
    return std::max(preparing, working) <= budget_ && (!onDevice() || largest <= backend_.largestBuffer());
  }

  Buffer coefficientsOf(const Region& part) {
    Volume volume = toFloatVolume(backend_, shareImage(backend_, crop(source_, part)));
    prefilter(backend_, volume, order());
    return volume.pixels;
  }

  // The source voxels that a tile may read, with room for the prefilter to settle.
  Region sourcePartOf(const Region& region, const PlacedChain& placed) const {
    const Geometry& source = source_.geometry();
    const Vector lastIndex = toVector(region.size) - Vector::Ones();
    const math::Box reach = locateBounds(frameOf(worldToIndex(source), placed.unshifted), lastIndex,
                                         chain_.shiftBounds(placed, lastIndex));
    const double margin = 2.0 + order() / 2.0 + static_cast<double>(wholeSource_ ? 0 : halo_);
    Region part;
    for (int axis = 0; axis < dimension(); ++axis) {
      const auto last = static_cast<double>(source.size[axis] - 1);
      const double low = std::fmin(std::fmax(reach.low[axis] - margin, 0.0), last);
      part.start[axis] = static_cast<int64_t>(low);
      part.size[axis] = static_cast<int64_t>(std::fmax(std::fmin(reach.high[axis] + margin, last), low)) + 1 -
                        part.start[axis];
    }
    return part;
  }

  void fill(const Region& region) {
    PlacedChain placed = chain_.place(indexToWorld(result_.geometry().cropped(region)));
    const Region part = sourcePartOf(region, placed);
    const auto longestAxis = static_cast<int>(std::ranges::max_element(region.size) - region.size.begin());
    const bool isPrecise = std::max(region.size[longestAxis], std::ranges::max(part.size)) <= longestTileAxis;
    const int64_t voxels = region.voxelCount();
    const bool isAffordable =
        voxels <= largestTile && fits(wholeSource_ ? source_.geometry().whole() : part, voxels);
    if ((isPrecise && isAffordable) || voxels <= smallestTile)
      return fillTile(region, part, std::move(placed));

    // Slabs download in one piece, while compact tiles need the least of the source.
    const int lastAxis = dimension() - 1;
    const int axis = wholeSource_ && isPrecise && region.size[lastAxis] > 1 ? lastAxis : longestAxis;
    Region half = region;
    half.size[axis] /= 2;
    fill(half);
    half.start[axis] += half.size[axis];
    half.size[axis] = region.size[axis] - half.size[axis];
    fill(half);
  }

  math::ResampleTile planOf(const Region& region, const Region& part, const math::Frame& toSource,
                            int linkCount) const {
    Region whole = source_.geometry().whole();
    std::ranges::transform(part.start, whole.start.begin(), std::negate());
    // Within the part, reading is safe whatever the position. FinalLinearInterpolator repeats the edge.
    const float overhang = settings_.interpolator.isPlainLinear ? 0 : 0.5F;
    const auto longest =
        static_cast<float>(std::max(std::ranges::max(region.size), std::ranges::max(part.size)));
    return {.toSource = toSource,
            .sourceBuffer = bufferBoxOf(whole),
            .readable = {math::splat(-overhang), math::toFloat4(toInt4(part.size) - 1) + overhang},
            .source = wholeSource_ ? layoutOf(whole.size, part) : layoutOf(part.size),
            .target = layoutOf(region.size),
            .format = formatOf(result_.pixelType()),
            .defaultValue = static_cast<float>(settings_.defaultValue),
            .tolerance = 1e-4F + 5e-7F * longest,
            .linkCount = linkCount,
            .padding = 0};
  }

  void fillTile(const Region& region, const Region& part, PlacedChain placed) {
    const AffineMap worldToSource =
        AffineMap::shift(-toVector(part.start)).after(worldToIndex(source_.geometry()));
    const math::ResampleTile plan =
        planOf(region, part, frameOf(worldToSource, placed.unshifted), static_cast<int>(placed.links.size()));
    const Tile tile{plan,
                    dimension(),
                    order(),
                    region,
                    std::move(placed),
                    nodes_,
                    wholeSource_ ? wholeSource_ : coefficientsOf(part),
                    &chain_.exact(),
                    indexToWorld(result_.geometry().cropped(region)),
                    worldToSource};
    clipped_ += onDevice() ? resampleOnDevice(backend_, tile, result_) : resampleNatively(tile, result_);
  }

  Backend& backend_;
  const Image& source_;
  const ResampleSettings& settings_;
  DeviceChain chain_;
  Buffer nodes_;
  Image result_;
  int64_t halo_;
  size_t budget_ = 0;
  Buffer wholeSource_;  // its coefficients, if they fit
  int64_t clipped_ = 0;
};

}  // namespace

Resampled resample(Backend& backend, const Image& source, const TransformChain& chain, const Geometry& grid,
                   const ResampleSettings& settings) {
  return Resampler(backend, source, chain, grid, settings).run();
}

}  // namespace warpix
