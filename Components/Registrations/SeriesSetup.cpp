#include "Components/Registrations/SeriesSetup.h"

#include "Common/Base/Specialise.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/DeviceChain.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

int64_t startOfFrame(const Geometry& series, double time) {
  const std::optional<int64_t> frame = frameAtTime(series, time);
  return frame ? *frame * frameGridOf(series).voxelCount() : -1;
}

int64_t startOfFrame(const StoredMask& mask, double time) {
  return mask.onHost() ? startOfFrame(mask.onHost()->geometry(), time) : 0;
}

// A frame that the mask does not reach gets an empty box.
math::MaskPlacement placementOf(const StoredMask& mask, const AffineMap& indexToWorld, int64_t start) {
  if (!mask.onHost() || start < 0) return math::MaskPlacement{};
  const Geometry grid = frameGridOf(mask.onHost()->geometry());
  math::MaskPlacement placement = maskPlacementOf(grid, indexToWorld);
  placement.layout.start = start;
  return placement;
}

AffineMap withoutTime(AffineMap map, int timeAxis) {
  map.linear.row(timeAxis).setZero();
  map.linear.col(timeAxis) = Vector::Unit(timeAxis);
  map.offset[timeAxis] = 0;
  return map;
}

// Adds a frame's initial chain to the level's, and returns its linear part.
AffineMap addLinks(SeriesLevel& series, TransformChain chain, const AffineMap& indexToWorld) {
  const DeviceChain packed(std::move(chain));
  PlacedChain placed = packed.place(indexToWorld);
  for (math::ChainLink& link : placed.links) link.grid.layout.start += std::ssize(series.linkNodes);
  series.links.insert(series.links.end(), placed.links.begin(), placed.links.end());
  series.linkNodes.insert(series.linkNodes.end(), packed.nodes().begin(), packed.nodes().end());
  series.geometry.linkCount = static_cast<int>(placed.links.size());
  return placed.unshifted;
}

math::SeriesSetup sharedGeometryOf(const Basis& basis, const TermPlan& term, const Matrix& derivativeToWorld,
                                   MaskedVolume fixed, const Geometry& moving) {
  const Geometry fixedFrame = frameGridOf(fixed.image.geometry), movingFrame = frameGridOf(moving);
  math::SeriesSetup setup{};
  setup.fixedLayout = layoutOf(fixedFrame.size);
  setup.movingLayout = layoutOf(movingFrame.size);
  setup.fixedMask = placementOf(fixed.mask, indexToWorld(fixedFrame), 0);
  setup.movingBuffer = bufferBoxOf(movingFrame.whole());
  setup.lastMovingVoxel = math::toFloat4(setup.movingLayout.size - (term.interpolator.isPlainLinear ? 1 : 0));
  setup.derivativeToWorld = toMatrix3(withoutTime({derivativeToWorld}, fixedFrame.dimension).linear);
  setup.grid = basis.grid;
  setup.nodesPerLayer = std::ssize(basis.start) / basis.layers.count;
  setup.fixedFrameVoxels = fixedFrame.voxelCount();
  setup.frames = static_cast<int>(frameCountOf(fixed.image.geometry));
  setup.layers = static_cast<int>(basis.layers.count);
  setup.parametrisation = basis.parametrisation;
  setup.requiredShare = term.requiredShare;
  return setup;
}

Image imageOfFrame(const Image& series, int64_t frame) {
  return crop(series, regionOfFrame(series.geometry(), frame)).withGeometry(frameGridOf(series.geometry()));
}

}  // namespace

std::vector<math::LayerTaps> layersOfFrames(const Layers& layers, const Geometry& series,
                                            const StageInputs& inputs) {
  std::vector<math::LayerTaps> frames(frameCountOf(series));
  for (int64_t frame = 0; frame < std::ssize(frames); ++frame) {
    math::LayerTaps& taps = frames[frame];
    const int timeAxis = series.dimension - 1;
    const double time = inputs.argumentAt(Vector::Unit(timeAxis) * timeOfFrame(series, frame))[timeAxis];
    for (const auto& [layer, weight] : layers.tapsAt(time)) {
      taps.layers[taps.count] = static_cast<int>(layer);
      taps.weights[taps.count++] = static_cast<float>(weight);
    }
  }
  return frames;
}

SeriesLevel placeSeries(const StageInputs& inputs, const Basis& basis, const TermPlan& term,
                        const Matrix& derivativeToWorld, MaskedVolume fixed, MaskedVolume moving) {
  const Geometry &fixedGrid = fixed.image.geometry, &movingGrid = moving.image.geometry;
  const AffineMap fixedToWorld = indexToWorld(frameGridOf(fixedGrid));
  const AffineMap worldToMoving = worldToIndex(frameGridOf(movingGrid));
  const AffineMap worldToBasis = withoutTime(basis.worldToBasis, fixedGrid.dimension - 1);
  const bool composes = inputs.combination == Combination::Compose;

  SeriesLevel series;
  series.geometry = sharedGeometryOf(basis, term, derivativeToWorld, fixed, movingGrid);
  series.moving = moving.image;
  const std::vector<math::LayerTaps> taps = layersOfFrames(basis.layers, fixedGrid, inputs);
  series.frames.resize(taps.size());
  for (int64_t number = 0; number < std::ssize(series.frames); ++number) {
    const double time = timeOfFrame(fixedGrid, number);
    const AffineMap unshifted =
        addLinks(series, chainAt(inputs.initial, fixedGrid.dimension, time), fixedToWorld);
    math::FrameSetup& frame = series.frames[number];
    frame.toBasis = frameOf(worldToBasis, composes ? unshifted : fixedToWorld);
    if (!composes) frame.toBasis.fromShift = {};
    frame.toMoving =
        term.metric.isPenalty
            ? frameOf({}, {unshifted.linear - fixedToWorld.linear, unshifted.offset - fixedToWorld.offset})
            : frameOf(worldToMoving, unshifted);
    // Only a plain B-spline can undo a shift in time.
    if (term.metric.isPenalty && basis.layers.kind == Layers::Kind::Spline) {
      frame.toMoving.offset[fixedGrid.dimension - 1] =
          static_cast<float>(timeAfter(inputs.initial, fixedGrid.dimension, time) - time);
    }
    frame.movingMask = placementOf(moving.mask, unshifted, startOfFrame(moving.mask, time));
    frame.taps = taps[number];
    frame.movingStart = startOfFrame(movingGrid, time);
    frame.fixedMaskStart = startOfFrame(fixed.mask, time);
  }
  return series;
}

std::vector<math::float4> pointsOfSeries(const SeriesLevel& series, int dimension, const math::SampleSet& set,
                                         const std::optional<Mask>& fixedMask) {
  math::SeriesData data{};
  data.frames = series.frames.data();
  data.fixedMask = fixedMask ? fixedMask->image().values<uint8_t>().data() : nullptr;
  data.links = series.links.data();
  data.linkNodes = series.linkNodes.data();
  std::vector<math::float4> points;
  withDimension(dimension, [&](auto dim) {
    for (int64_t i = 0; i < set.count; ++i) {
      if (set.kind != math::DrawsGrid) throw std::logic_error("The points of an estimate lie on a grid.");
      math::float4 index;
      if (!math::drawInSeries(&set, &series.geometry, &data, dim, i, &index)) continue;
      const int frame = math::frameOfIndex(dim, index);
      math::float4 at = math::locate(&series.frames[frame].toBasis, dim, index,
                                     math::frameShift(&series.geometry, &data, dim, frame, index));
      at[3] = static_cast<float>(frame);
      points.push_back(at);
    }
  });
  return points;
}

ValueRange valueRangeOfSeries(Backend& backend, MaskedVolume series) {
  if (!series.mask.onHost()) return valueRangeOf(backend, series.image, series.mask);
  const Image image = downloadImage(backend, series.image);
  const Image& mask = series.mask.onHost()->image();
  ValueRange range;
  int counted = 0;
  for (int64_t frame = 0; frame < frameCountOf(image.geometry()); ++frame) {
    const std::optional<int64_t> inMask = frameAtTime(mask.geometry(), timeOfFrame(image.geometry(), frame));
    if (!inMask) continue;
    const ValueRange own =
        valueRangeOf(nativeBackend(), shareImage(nativeBackend(), imageOfFrame(image, frame)),
                     StoredMask(nativeBackend(), Mask(imageOfFrame(mask, *inMask))));
    if (own.isEmpty) continue;
    if (range.isEmpty) range = own;
    // The mean only keeps sums from cancelling, so the frames may count alike.
    range = {std::min(range.min, own.min), std::max(range.max, own.max),
             range.mean + (own.mean - range.mean) / ++counted, false};
  }
  return range;
}

}  // namespace warpix
