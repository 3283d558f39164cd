#include "Components/Resamplers/Resampler.h"

#include <algorithm>
#include <ranges>

#include "Common/Image/Gaps.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/HostPlacement.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

using math::Box;
using math::float4;

// Float resolves 3e-5 of a voxel below index 512, which keeps even white noise within 1e-4 of its range.
constexpr int64_t longestTileAxis = 512, longestPartAxis = 640;
// Keeps a launch short, which display drivers insist on.
constexpr int64_t largestTile = int64_t{1} << 26;
// Below this a tile is nearly all halo, and splitting it saves no memory.
constexpr int64_t smallestTile = 2048;
// On the host a cap is advice, and less than this would only cost time.
constexpr size_t leastHostBudget = size_t{16} << 20;

const Box everywhere{math::splat(-1e30F), math::splat(1e30F)};

bool searchesInverse(const Warp& warp) { return warp.settings.inverts && !warp.chain.affine(); }

std::array<Region, 2> halvesOf(const Region& region, int axis) {
  std::array halves{region, region};
  halves[0].size[axis] /= 2;
  halves[1].start[axis] += halves[0].size[axis];
  halves[1].size[axis] -= halves[0].size[axis];
  return halves;
}

TransformChain chainOf(const Warp& warp) {
  if (isSeriesWarp(warp) || isPlacedByHost(warp) || hasFieldInParts(warp.chain)) return {};
  if (!warp.settings.inverts || !warp.chain.affine()) return warp.chain;
  const AffineMap back = InverseChain(warp.chain, warp.grid.dimension).affine().value_or(AffineMap{});
  return TransformChain().then(
      std::make_shared<AffineTransform>(warp.grid.dimension, back.linear, back.offset, Vector::Zero()),
      Combination::Compose);
}

Box indicesOf(const Region& region) { return {float4{}, math::toFloat4(toInt4(region.size) - 1)}; }

size_t nodeBytesOf(const DeviceChain::Reach& reach) {
  size_t nodes = 0;
  for (const Region& region : reach.nodes) nodes += region.voxelCount();
  return nodes * sizeof(float4);
}

}  // namespace

Resampler::Resampler(Backend& backend, const Warp& warp, size_t hostBudget)
    : backend_(backend),
      warp_(warp),
      info_(resultInfoOf(warp)),
      chain_(chainOf(warp)),
      hostBudget_(std::max(hostBudget, leastHostBudget)) {
  if (isSeriesWarp(warp)) {
    series_.emplace(backend, warp, hostBudget_);
    return;
  }
  if (isPlacedByHost(warp)) {
    if (searchesInverse(warp)) hostInverse_.emplace(warp.chain, warp.grid.dimension);
  } else if (hasFieldInParts(warp.chain)) {
    chainParts_.emplace(warp.chain, warp.settings.inverts);
  } else {
    prepareChain();
  }
  budget_ = onDevice() ? backend.availableMemory() / 10 * 9 : hostBudget_;
  if (warp.source == nullptr) return;
  const Region whole = source_.emplace(backend, warp).frameGeometry().whole();
  holdsWholeSource_ = fits(whole, std::min({grid().voxelCount(), whole.voxelCount() / 8, largestTile}), 0);
}

void Resampler::prepareChain() {
  const std::vector<float4>& nodes = chain_.nodes();
  const size_t nodeBytes = nodes.size() * sizeof(float4);
  if (!onDevice()) {
    allNodes_ = {
        {std::shared_ptr<std::byte>(), reinterpret_cast<std::byte*>(const_cast<float4*>(nodes.data()))},
        nodeBytes};
  } else if (!chainParts_ &&
             nodeBytes <= std::min(backend_.availableMemory() / 4, backend_.largestBuffer())) {
    allNodes_ = backend_.upload(nodes);
  }
  if (!searchesInverse(warp_)) return;
  folds_ = StoredMask(backend_, inverse_.emplace(chain_.exact(), grid().dimension).foldedTargets());
  anyShift_ = chain_.reachOf(chain_.place({}), {math::splat(-1e9F), math::splat(1e9F)}).shifts;
}

size_t Resampler::bytesPerVoxel() const {
  return info_.channels *
         (bytesOf(workingType()) + (workingType() == info_.pixelType ? 0 : bytesOf(info_.pixelType)));
}

bool Resampler::fits(const Region& part, int64_t tileVoxels, size_t nodeBytes) const {
  const SourceParts::Footprint source = source_ ? source_->footprintOf(part) : SourceParts::Footprint{};
  if (!onDevice()) return source.preparing + source.onHost <= budget_;
  const size_t target = tileVoxels * info_.channels * bytesOf(workingType()),
               doubtful = tileVoxels * sizeof(uint32_t);
  return nodeBytes + std::max(source.preparing, source.stored + target + doubtful) <= budget_ &&
         std::max({source.stored, source.preparing / 2, target, doubtful, nodeBytes}) <=
             backend_.largestBuffer() &&
         std::max(source.onHost, target) <= hostBudget_;
}

void Resampler::forEachFrame(const std::function<void(const Index&)>& visit) {
  for (int64_t frame = 0; frame < info_.geometry.voxelCount() / grid().voxelCount(); ++frame) {
    int64_t rest = frame;
    for (int axis = grid().dimension; axis < maxAxes; rest /= info_.geometry.size[axis++])
      frame_[axis] = rest % info_.geometry.size[axis];
    startFrame();
    visit(frame_);
  }
}

void Resampler::startFrame() {
  nearest_.reset();
  wholeSource_ = {};
  if (source_ && holdsWholeSource_) wholeSource_ = source_->load(source_->frameGeometry().whole(), frame_);
}

// A voxel of the result is a gap if its nearest voxel in the source is one.
void Resampler::restoreGaps(const Region& region, const Image& result) {
  if (!nearest_) {
    nearestWarp_ = std::make_unique<Warp>(warp_);
    nearestWarp_->settings = {.interpolator = {.order = 0}, .inverts = warp_.settings.inverts};
    nearest_ = std::make_unique<Resampler>(nativeBackend(), *nearestWarp_, hostBudget_);
    nearest_->frame_ = frame_;
    nearest_->startFrame();
  }
  copyGaps(nearest_->compute(region), result);
}

Image Resampler::compute(const Region& region) {
  if (series_) return series_->compute(region, report_);
  const Image result({grid().cropped(region), workingType(), info_.channels, info_.isColour});
  if (isPlacedByHost(warp_)) {
    fillAsHostPlaces(region, result);
  } else {
    chainParts_ ? fillByChainParts(region, result, region.start) : fill(region, result, region.start);
  }
  Image converted = report_.convert(result, info_.pixelType);
  if (source_ && source_->hasFilledGaps()) restoreGaps(region, converted);
  return converted;
}

void Resampler::fillAsHostPlaces(const Region& region, const Image& result) {
  if (!source_ && warp_.settings.product != Product::Displacements)
    return writeJacobiansOnHost(warp_, region, result);
  constexpr size_t bytesPerSample = 160;  // with the last block's, in double and in float
  const auto mostVoxels = static_cast<int64_t>(std::min<size_t>(hostBudget_ / bytesPerSample, 1 << 19));
  forEachBlock(region, mostVoxels, [&](const Region& block) {
    chain_ = DeviceChain(placementOf(warp_, hostInverse_ ? &*hostInverse_ : nullptr, block, report_));
    fill(block, result, region.start);
  });
}

void Resampler::fillByChainParts(const Region& region, const Image& result, const Index& resultStart) {
  const Geometry own = grid().cropped(region);
  if (std::optional<TransformChain> part = chainParts_->over(domainOf(own), region.voxelCount() > 1)) {
    chain_ = DeviceChain(std::move(*part));
    prepareChain();
    return fill(region, result, resultStart);
  }
  const auto lengthOf = [&](int axis) { return static_cast<double>(own.size[axis] - 1) * own.spacing[axis]; };
  const int longest = std::ranges::max(std::views::iota(0, own.dimension), {}, lengthOf);
  for (const Region& half : halvesOf(region, longest)) fillByChainParts(half, result, resultStart);
}

Image Resampler::computeAll() {
  const bool isSeries = info_.geometry.voxelCount() > grid().voxelCount();
  Image all = isSeries ? Image(info_) : Image();
  forEachFrame([&](const Index& frame) {
    const Image own = compute(grid().whole());
    if (isSeries) return paste(own, frame, all);
    all = own.withGeometry(info_.geometry);
  });
  return all;
}

bool Resampler::canStayOnDevice() const {
  return onDevice() && source_ && source_->takesDevicePixels() && holdsWholeSource_ &&
         !isPlacedByHost(warp_) && !chainParts_ && workingType() == info_.pixelType &&
         info_.byteCount() <= std::min(budget_ / 4, backend_.largestBuffer());
}

Buffer Resampler::computeOnDevice(const Buffer& source) {
  wholeSource_ = source_->prepare(source);
  keptResult_ = backend_.allocate(info_.byteCount());
  fill(grid().whole(), Image(info_, nullptr), {});
  return std::exchange(keptResult_, {});
}

// For an inverse, see InverseMath.h: the chain is placed on the linear part's inverse image of the tile.
Resampler::Placement Resampler::place(const Region& region) const {
  Placement placement{.region = region, .indexToWorld = indexToWorld(grid().cropped(region))};
  const Box indices = indicesOf(region);
  Box shifts{};
  if (inverse_) {
    placement.unshifted = chain_.place({}).unshifted.inverse().after(placement.indexToWorld);
    placement.placed = chain_.place(placement.unshifted);
    const math::Matrix3 shiftToStep = toMatrix3(-inverseOf(placement.indexToWorld.linear));
    const Box anyStep = multiplyBounds(shiftToStep, anyShift_);
    placement.reach =
        chain_.reachOf(placement.placed, {indices.low + anyStep.low, indices.high + anyStep.high});
    shifts = multiplyBounds(shiftToStep, placement.reach.shifts);
  } else {
    placement.placed = chain_.place(placement.indexToWorld);
    placement.unshifted = placement.placed.unshifted;
    placement.reach = chain_.reachOf(placement.placed, indices);
    shifts = placement.reach.shifts;
  }
  if (source_)
    placement.part = partHolding(
        locateBounds(frameTo(worldToIndex(source_->frameGeometry()), placement), indices, shifts));
  return placement;
}

math::Frame Resampler::frameTo(const AffineMap& worldToTarget, const Placement& placement) const {
  math::Frame frame = frameOf(worldToTarget, placement.unshifted);
  if (inverse_) frame.fromShift = frame.fromIndex;
  return frame;
}

Region Resampler::partHolding(const Box& positions) const {
  const double margin =
      1.5 + source_->support() + static_cast<double>(holdsWholeSource_ ? 0 : source_->halo());
  Region part;
  for (int axis = 0; axis < grid().dimension; ++axis) {
    const auto last = static_cast<double>(source_->frameGeometry().size[axis] - 1);
    const double low = std::fmin(std::fmax(positions.low[axis] - margin, 0.0), last);
    part.start[axis] = static_cast<int64_t>(low);
    part.size[axis] = static_cast<int64_t>(std::fmax(std::fmin(positions.high[axis] + margin, last), low)) +
                      1 - part.start[axis];
  }
  return part;
}

void Resampler::fill(const Region& region, const Image& result, const Index& resultStart) {
  Placement placement = place(region);
  const auto longestAxis = static_cast<int>(std::ranges::max_element(region.size) - region.size.begin());
  const bool isShort = region.size[longestAxis] <= 64;
  const bool isPrecise =
      region.size[longestAxis] <= longestTileAxis && std::ranges::max(placement.part.size) <= longestPartAxis;
  const int64_t voxels = region.voxelCount();
  const Region held = source_ && holdsWholeSource_ ? source_->frameGeometry().whole() : placement.part;
  const bool isAffordable =
      voxels <= largestTile && fits(held, voxels, allNodes_ ? 0 : nodeBytesOf(placement.reach));
  // A tile that thins its source out reads much of it, however few voxels it has.
  const bool readsLittle = holdsWholeSource_ || placement.part.voxelCount() <= 64 * smallestTile;
  const bool isLeast = voxels <= (readsLittle ? smallestTile : smallestTile / 32);
  if ((isPrecise || (isLeast && isShort)) && (isAffordable || isLeast))
    return fillTile(std::move(placement), result, resultStart);

  // Slabs download in one piece, while compact tiles need the least of the source.
  const int lastAxis = grid().dimension - 1;
  const int axis =
      holdsWholeSource_ && allNodes_ && isPrecise && region.size[lastAxis] > 1 ? lastAxis : longestAxis;
  for (const Region& half : halvesOf(region, axis)) fill(half, result, resultStart);
}

math::ResampleTile Resampler::planOf(const Placement& placement, const AffineMap& worldToSource) const {
  const Region& part = placement.part;
  math::ResampleTile plan{};
  plan.toSource = frameTo(worldToSource, placement);
  plan.target = layoutOf(placement.region.size);
  plan.channels = info_.channels;
  plan.linkCount = static_cast<int>(placement.placed.links.size());
  plan.tolerance = 1e-4F + 5e-7F * static_cast<float>(std::max(std::ranges::max(placement.region.size),
                                                               std::ranges::max(part.size)));
  const Matrix indexPerWorld = inverseOf(placement.indexToWorld.linear);
  plan.indexPerWorld = toMatrix3(indexPerWorld);
  plan.linearPart = toMatrix3(placement.placed.unshifted.linear * indexPerWorld);
  plan.folds = folds_.placement(placement.indexToWorld);
  if (!source_) {
    // Less the voxel's own position, in double, which leaves its displacement.
    plan.toSource.fromIndex = toMatrix3(placement.unshifted.linear - placement.indexToWorld.linear);
    plan.toSource.offset = toFloat4(placement.unshifted.offset - placement.indexToWorld.offset);
    plan.sourceBuffer = plan.readable = everywhere;
    return plan;
  }

  Region whole = source_->frameGeometry().whole();
  std::ranges::transform(part.start, whole.start.begin(), std::negate());
  const int reading = source_->reading();
  // Within the part, reading is safe whatever the position. Only B-splines mirror beyond the last centre.
  const bool mirrors = reading != math::CopiesNearest && reading != math::VotesOnLabel &&
                       !warp_.settings.interpolator.isPlainLinear;
  const float4 last = indicesOf(part).high, overhang = math::splat(mirrors ? 0.5F : 0);
  const float4 inset = math::splat(static_cast<float>(source_->support()) - 1);
  plan.sourceBuffer = bufferBoxOf(whole);
  plan.readable = {-overhang, last + overhang};
  plan.interior = {inset, last - inset};
  plan.source = holdsWholeSource_ ? layoutOf(whole.size, part) : layoutOf(part.size);
  plan.channelStride = holdsWholeSource_ ? whole.voxelCount() : part.voxelCount();
  plan.format = source_->format();
  for (int channel = 0; channel < 4; ++channel)
    plan.defaultValues[channel] = static_cast<float>(warp_.settings.defaultFor(channel));
  plan.defaultShift = source_->packsDefaults() ? 8 * plan.format.bytes : 0;
  return plan;
}

void Resampler::fillTile(Placement placement, const Image& result, const Index& resultStart) {
  Tile tile{};
  if (source_) {
    tile.worldToSource =
        AffineMap::shift(-toVector(placement.part.start)).after(worldToIndex(source_->frameGeometry()));
    tile.source = holdsWholeSource_ ? wholeSource_ : source_->load(placement.part, frame_);
    tile.reading = source_->reading();
  } else if (warp_.settings.product == Product::Displacements) {
    tile.reading = math::WritesDisplacement;
  }
  tile.plan = planOf(placement, tile.worldToSource);
  tile.dimension = grid().dimension;
  tile.region = placement.region;
  tile.nodes = allNodes_ || chain_.nodes().empty()
                   ? allNodes_
                   : backend_.upload(chain_.cropNodes(placement.reach, placement.placed));
  chain_.localise(placement.reach, placement.placed);
  tile.placed = std::move(placement.placed);
  tile.folds = folds_.pixels();
  tile.keptResult = keptResult_;
  tile.chain = &chain_.exact();
  tile.inverse = inverse_ ? &*inverse_ : nullptr;
  tile.indexToWorld = placement.indexToWorld;
  tile.report = &report_;

  Region place = tile.region;
  std::ranges::transform(place.start, resultStart, place.start.begin(), std::minus());
  onDevice() ? resampleOnDevice(backend_, tile, result, place) : resampleNatively(tile, result, place);
}

}  // namespace warpix
