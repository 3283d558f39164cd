#include "Components/Resamplers/Resampler.h"

#include <algorithm>
#include <ranges>

#include "Common/Base/TouchPages.h"
#include "Common/Image/Gaps.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Resamplers/HostPlacement.h"
#include "Components/Resamplers/WarpParts.h"
#include "Components/Transforms/WeightedCombination.h"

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
// Of a voxel that the host places, in double and in float.
constexpr size_t bytesPerSample = 160;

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
  return warp.settings.inverts && warp.chain.affine() ? inverseOf(warp.chain, warp.grid.dimension)
                                                      : warp.chain;
}

Box indicesOf(const Region& region) { return {float4{}, math::toFloat4(toInt4(region.size) - 1)}; }

int longestAxisOf(const Region& region) {
  return static_cast<int>(std::ranges::max_element(region.size) - region.size.begin());
}

Region countedFrom(const Index& start, Region region) {
  std::ranges::transform(region.start, start, region.start.begin(), std::minus());
  return region;
}

}  // namespace

Resampler::Mapping::Mapping(TransformChain own, int dimension, bool inverts) : chain(std::move(own)) {
  if (!inverts) return;
  inverse.emplace(chain.exact(), dimension);
  anyShift = chain.reachOf(chain.place({}), {math::splat(-1e9F), math::splat(1e9F)}).shifts;
}

Resampler::Resampler(Backend& backend, const Warp& given, const ResamplerUse& use)
    : backend_(backend),
      chain_(unfolded(given.chain)),
      warp_{chain_, given.grid, given.settings, given.source, given.images},
      info_(resultInfoOf(given)),
      hostBudget_(std::max(use.hostBudget, leastHostBudget)),
      threads_(use.threads) {
  const Warp& warp = warp_;
  if (isProjection(warp.settings)) {
    projected_.emplace(backend, warp);
    return;
  }
  if (isSeriesWarp(warp)) {
    series_.emplace(backend, warp, hostBudget_);
    return;
  }
  if (isPlacedByHost(warp)) {
    if (searchesInverse(warp)) hostInverse_.emplace(warp.chain, warp.grid.dimension);
    // Once for all frames, where there is room.
    const int64_t voxels = grid().voxelCount();
    if (info_.geometry.voxelCount() > voxels && !use.isForOnePart && voxels * bytesPerSample <= hostBudget_) {
      mapping_.emplace(placementOf(warp, hostInverse_ ? &*hostInverse_ : nullptr, grid().whole(), report_),
                       warp.grid.dimension, false);
    }
  } else if (hasFieldInParts(warp.chain)) {
    chainParts_.emplace(warp.chain, warp.settings.inverts);
  } else {
    mapping_.emplace(chainOf(warp), warp.grid.dimension, searchesInverse(warp));
  }
  if (mapping_ && onDevice()) {
    const std::vector<float4>& nodes = mapping_->chain.nodes();
    if (nodes.size() * sizeof(float4) <= std::min(backend.availableMemory() / 4, backend.largestBuffer()))
      allNodes_ = backend.upload(nodes);
  }
  budget_ = onDevice() ? backend.availableMemory() / 10 * 9 : hostBudget_;
  if (warp.source == nullptr) return;
  wholeSource_ = source_.emplace(backend, warp).frameGeometry().whole();
  const bool isAtHand = warp.source->isInMemory() || !warp.source->readsParts();
  holdsWholeSource_ =
      !use.isForOnePart && (isAtHand || wholeSource_.voxelCount() * info_.channels <= mostValuesRead) &&
      fits(wholeSource_, std::min({grid().voxelCount(), wholeSource_.voxelCount() / 8, largestTile}), 0);
}

size_t Resampler::bytesPerVoxel() const {
  return info_.channels *
         (bytesOf(workingType()) + (workingType() == info_.pixelType ? 0 : bytesOf(info_.pixelType)));
}

// Else each tile gets the nodes that it reaches.
bool Resampler::sharesAllNodes(const Mapping& mapping) const {
  return !onDevice() || allNodes_ ||
         mapping.chain.nodes().size() * sizeof(float4) <= std::min(budget_ / 16, backend_.largestBuffer());
}

// What the mapping takes of a device's budget.
size_t Resampler::bytesFor(const Mapping& mapping, const Placement& placement) const {
  size_t bytes = 0;
  if (!sharesAllNodes(mapping)) {
    for (const Region& nodes : placement.reach.nodes) bytes += nodes.voxelCount() * sizeof(float4);
  } else if (!allNodes_) {
    bytes = mapping.chain.nodes().size() * sizeof(float4);
  }
  if (!mapping.inverse) return bytes;
  const std::optional<Mask>& folds = mapping.inverse->foldedTargets();
  return bytes + (folds ? folds->image().bytes().size() : 0);
}

bool Resampler::fits(const Region& part, int64_t tileVoxels, size_t otherBytes) const {
  const SourceParts::Footprint source = source_ ? source_->footprintOf(part) : SourceParts::Footprint{};
  const size_t onHost = source.onHost * (holdsWholeSource_ ? 1 : threads_);
  if (!onDevice()) return source.preparing + onHost <= budget_;
  const size_t target = bytesOfVoxels(tileVoxels), doubtful = tileVoxels * sizeof(uint32_t);
  return otherBytes + std::max(source.preparing, source.stored + target + doubtful) <= budget_ &&
         std::max({source.stored, source.preparing / 2, target, doubtful, otherBytes}) <=
             backend_.largestBuffer() &&
         std::max(onHost, target) <= hostBudget_;
}

// A voxel of the result is a gap if its nearest voxel in the source is one.
void Resampler::restoreGaps(const Region& region, const Image& result) {
  const std::scoped_lock lock(turn_);
  if (!nearest_) {
    nearestWarp_ = std::make_unique<Warp>(warp_);
    nearestWarp_->settings = {.interpolator = {.order = 0}, .inverts = warp_.settings.inverts};
    nearest_ = std::make_unique<Resampler>(nativeBackend(), *nearestWarp_,
                                           ResamplerUse{hostBudget_, 1, !holdsWholeSource_});
  }
  copyGaps(nearest_->compute(region), result);
}

Image Resampler::compute(const Region& region) {
  if (series_ || projected_) {
    const std::scoped_lock lock(turn_);
    return series_ ? series_->compute(region, report_) : projected_->compute(region, report_);
  }
  Region own = region;
  std::fill(own.start.begin() + grid().dimension, own.start.end(), 0);
  const Target target{Image({grid().cropped(own), workingType(), info_.channels, info_.isColour}), own.start,
                      countedFrom(own.start, region).start};
  // Before this thread's turn.
  if (threads_ > 1) touchPages(target.image.bytes());
  if (mapping_) {
    fill(*mapping_, own, target);
  } else {
    chainParts_ ? fillByChainParts(own, target) : fillAsHostPlaces(own, target);
  }
  Image converted = report_.convert(target.image, info_.pixelType);
  if (source_ && source_->hasFilledGaps()) restoreGaps(region, converted);
  return converted;
}

Image Resampler::computeAll() {
  const int64_t frameVoxels = grid().voxelCount(), voxels = info_.geometry.voxelCount();
  if (voxels == frameVoxels) return compute(grid().whole()).withGeometry(info_.geometry);
  Image all(info_);
  for (int64_t first = 0; first < voxels; first += frameVoxels) {
    const Index frame = voxelOf(info_.geometry.whole(), first);
    paste(compute({frame, grid().size}), frame, all);
  }
  return all;
}

bool Resampler::canStayOnDevice() const {
  return onDevice() && mapping_ && source_ && source_->takesDevicePixels() && holdsWholeSource_ &&
         workingType() == info_.pixelType &&
         info_.byteCount() <= std::min(budget_ / 4, backend_.largestBuffer());
}

Buffer Resampler::computeOnDevice(const Buffer& source) {
  Batch batch{mapping_.value(), {Image(info_, nullptr)}, wholeSource_, source_->prepare(source)};
  Buffer result = batch.result = backend_.allocate(info_.byteCount());
  fillBatch(std::move(batch), grid().whole());
  return result;
}

// For an inverse, see InverseMath.h: the chain is placed on the linear part's inverse image of the tile.
Resampler::Placement Resampler::place(const Mapping& mapping, const Region& region) const {
  const DeviceChain& chain = mapping.chain;
  Placement placement{.region = region, .indexToWorld = indexToWorld(grid().cropped(region))};
  const Box indices = indicesOf(region);
  Box shifts{};
  if (mapping.inverse) {
    placement.unshifted = chain.place({}).unshifted.inverse().after(placement.indexToWorld);
    placement.placed = chain.place(placement.unshifted);
    const math::Matrix3 shiftToStep = toMatrix3(-inverseOf(placement.indexToWorld.linear));
    const Box anyStep = multiplyBounds(shiftToStep, mapping.anyShift);
    placement.reach =
        chain.reachOf(placement.placed, {indices.low + anyStep.low, indices.high + anyStep.high});
    shifts = multiplyBounds(shiftToStep, placement.reach.shifts);
  } else {
    placement.placed = chain.place(placement.indexToWorld);
    placement.unshifted = placement.placed.unshifted;
    placement.reach = chain.reachOf(placement.placed, indices);
    shifts = placement.reach.shifts;
  }
  if (source_)
    placement.positions =
        locateBounds(frameTo(mapping, worldToIndex(source_->frameGeometry()), placement), indices, shifts);
  return placement;
}

math::Frame Resampler::frameTo(const Mapping& mapping, const AffineMap& worldToTarget,
                               const Placement& placement) const {
  math::Frame frame = frameOf(worldToTarget, placement.unshifted);
  if (mapping.inverse) frame.fromShift = frame.fromIndex;
  return frame;
}

Region Resampler::partHolding(const Placement& placement, int64_t halo, const Region& within) const {
  Region part;
  if (!source_) return part;
  const double margin = 1.5 + source_->support() + static_cast<double>(halo);
  for (int axis = 0; axis < grid().dimension; ++axis) {
    const auto first = static_cast<double>(within.start[axis]),
               last = first + static_cast<double>(within.size[axis] - 1);
    const double low = std::fmin(std::fmax(placement.positions.low[axis] - margin, first), last);
    const double high = std::fmax(std::fmin(placement.positions.high[axis] + margin, last), low);
    part.start[axis] = static_cast<int64_t>(low);
    part.size[axis] = static_cast<int64_t>(high) + 1 - part.start[axis];
  }
  return part;
}

void Resampler::fillAsHostPlaces(const Region& region, const Target& target) {
  if (!source_ && warp_.settings.product != Product::Displacements)
    return writeJacobiansOnHost(warp_, region, target.image);
  const auto mostVoxels =
      static_cast<int64_t>(std::min<size_t>(hostBudget_ / threads_ / bytesPerSample, 1 << 19));
  forEachBlock(region, mostVoxels, [&](const Region& block) {
    const InverseChain* inverse = hostInverse_ ? &*hostInverse_ : nullptr;
    fill({placementOf(warp_, inverse, block, report_), grid().dimension, false}, block, target);
  });
}

void Resampler::fillByChainParts(const Region& region, const Target& target) {
  const Geometry own = grid().cropped(region);
  if (std::optional<TransformChain> part = chainParts_->over(domainOf(own), region.voxelCount() > 1))
    return fill({std::move(*part), own.dimension, warp_.settings.inverts}, region, target);
  const auto lengthOf = [&](int axis) { return static_cast<double>(own.size[axis] - 1) * own.spacing[axis]; };
  const int longest = std::ranges::max(std::views::iota(0, own.dimension), {}, lengthOf);
  for (const Region& half : halvesOf(region, longest)) fillByChainParts(half, target);
}

void Resampler::fill(const Mapping& mapping, const Region& region, const Target& target) {
  if (!holdsWholeSource_) return fillFromParts(mapping, place(mapping, region), target);
  const std::scoped_lock lock(turn_);
  if (source_ && heldFrame_ != target.frame) {
    heldFrame_.reset();
    heldSource_ = {};
    heldSource_ = source_->load(source_->read(wholeSource_, target.frame));
    heldFrame_ = target.frame;
  }
  fillBatch({mapping, target, wholeSource_, heldSource_}, region);
}

void Resampler::fillFromParts(const Mapping& mapping, const Placement& placement, const Target& target) {
  const auto partFor = [&](const Placement& own) { return partHolding(own, source_->halo(), wholeSource_); };
  const Region &region = placement.region, part = partFor(placement);
  const int64_t voxels = region.voxelCount();
  // A region that thins its source out reads much of it, however few voxels it has.
  if (voxels > (part.voxelCount() <= 64 * smallestTile ? smallestTile : smallestTile / 32)) {
    const auto [first, second] = halvesOf(region, longestAxisOf(region));
    const std::array halves{place(mapping, first), place(mapping, second)};
    const bool isAffordable = part.voxelCount() * info_.channels <= mostValuesRead &&
                              fits(part, voxels, bytesFor(mapping, placement) + bytesOfVoxels(voxels));
    // The box around a long region that is turned is mostly empty.
    const bool isWasteful =
        4 * (partFor(halves[0]).voxelCount() + partFor(halves[1]).voxelCount()) < 3 * part.voxelCount();
    if (!isAffordable || isWasteful) {
      for (const Placement& half : halves) fillFromParts(mapping, half, target);
      return;
    }
  }

  Image pixels = source_->read(part, target.frame);
  const Region place = countedFrom(target.start, region);
  // A device's tiles come down together, in one piece.
  const bool goesDirectly = !onDevice() || !contiguousBytes(target.image, place).empty();
  const Image own = goesDirectly ? Image() : Image({grid().cropped(region), workingType(), info_.channels});
  if (!goesDirectly) touchPages(own.bytes());
  {
    const std::scoped_lock lock(turn_);
    Batch batch{mapping, target, part, source_->load(std::move(pixels))};
    if (!onDevice()) return fillBatch(std::move(batch), region);
    batch.target = {goesDirectly ? crop(target.image, place) : own, region.start};
    const std::span<std::byte> bytes = batch.target.image.bytes();
    const Buffer result = batch.result = backend_.allocate(bytes.size());
    fillBatch(std::move(batch), region);
    backend_.read(result, bytes);
  }
  if (!goesDirectly) paste(own, place.start, target.image);
}

void Resampler::fillBatch(Batch batch, const Region& region) {
  const std::vector<float4>& nodes = batch.mapping.chain.nodes();
  if (!onDevice()) {
    batch.nodes = {
        {std::shared_ptr<std::byte>(), reinterpret_cast<std::byte*>(const_cast<float4*>(nodes.data()))},
        nodes.size() * sizeof(float4)};
  } else if (sharesAllNodes(batch.mapping) && !nodes.empty()) {
    batch.nodes = allNodes_ ? allNodes_ : backend_.upload(nodes);
  }
  if (batch.mapping.inverse) batch.folds = StoredMask(backend_, batch.mapping.inverse->foldedTargets());
  fillTiles(batch, region);
}

void Resampler::fillTiles(const Batch& batch, const Region& region) {
  Placement placement = place(batch.mapping, region);
  const Region part = partHolding(placement, 0, batch.part);
  const int longestAxis = longestAxisOf(region);
  const bool isShort = region.size[longestAxis] <= 64;
  const bool isPrecise =
      region.size[longestAxis] <= longestTileAxis && std::ranges::max(part.size) <= longestPartAxis;
  const int64_t voxels = region.voxelCount();
  // A batch on a part of the source was made to fit.
  const bool isAffordable =
      voxels <= largestTile &&
      (!holdsWholeSource_ || fits(batch.part, voxels, bytesFor(batch.mapping, placement)));
  const bool isLeast = voxels <= smallestTile;
  if ((isPrecise || (isLeast && isShort)) && (isAffordable || isLeast))
    return fillTile(batch, std::move(placement), part);

  // Slabs download in one piece, while compact tiles need the fewest nodes.
  const int lastAxis = grid().dimension - 1;
  const int axis = batch.nodes && isPrecise && region.size[lastAxis] > 1 ? lastAxis : longestAxis;
  for (const Region& half : halvesOf(region, axis)) fillTiles(batch, half);
}

math::ResampleTile Resampler::planOf(const Batch& batch, const Placement& placement, const Region& part,
                                     const AffineMap& worldToSource) const {
  math::ResampleTile plan{};
  plan.toSource = frameTo(batch.mapping, worldToSource, placement);
  plan.target = layoutOf(placement.region.size);
  plan.channels = info_.channels;
  plan.linkCount = static_cast<int>(placement.placed.links.size());
  plan.tolerance = 1e-4F + 5e-7F * static_cast<float>(std::max(std::ranges::max(placement.region.size),
                                                               std::ranges::max(part.size)));
  const Matrix indexPerWorld = inverseOf(placement.indexToWorld.linear);
  plan.indexPerWorld = toMatrix3(indexPerWorld);
  plan.linearPart = toMatrix3(placement.placed.unshifted.linear * indexPerWorld);
  plan.folds = batch.folds.placement(placement.indexToWorld);
  if (!source_) {
    // Less the voxel's own position, in double, which leaves its displacement.
    plan.toSource.fromIndex = toMatrix3(placement.unshifted.linear - placement.indexToWorld.linear);
    plan.toSource.offset = toFloat4(placement.unshifted.offset - placement.indexToWorld.offset);
    plan.sourceBuffer = plan.readable = everywhere;
    return plan;
  }

  const int reading = source_->reading();
  // Within the part, reading is safe whatever the position. Only B-splines mirror beyond the last centre.
  const bool mirrors = reading != math::CopiesNearest && reading != math::VotesOnLabel &&
                       !warp_.settings.interpolator.isPlainLinear;
  const float4 last = indicesOf(part).high, overhang = math::splat(mirrors ? 0.5F : 0);
  const float4 inset = math::splat(static_cast<float>(source_->support()) - 1);
  plan.sourceBuffer = bufferBoxOf(countedFrom(part.start, wholeSource_));
  plan.readable = {-overhang, last + overhang};
  plan.interior = {inset, last - inset};
  plan.source = layoutOf(batch.part.size, countedFrom(batch.part.start, part));
  plan.channelStride = batch.part.voxelCount();
  plan.format = source_->format();
  for (int channel = 0; channel < 4; ++channel)
    plan.defaultValues[channel] = static_cast<float>(warp_.settings.defaultFor(channel));
  plan.defaultShift = source_->packsDefaults() ? 8 * plan.format.bytes : 0;
  return plan;
}

void Resampler::fillTile(const Batch& batch, Placement placement, const Region& part) {
  const auto& [chain, inverse, anyShift] = batch.mapping;
  Tile tile{};
  if (source_) {
    tile.worldToSource =
        AffineMap::shift(-toVector(part.start)).after(worldToIndex(source_->frameGeometry()));
    tile.source = batch.source;
    tile.reading = source_->reading();
  } else if (warp_.settings.product == Product::Displacements) {
    tile.reading = math::WritesDisplacement;
  }
  tile.plan = planOf(batch, placement, part, tile.worldToSource);
  tile.dimension = grid().dimension;
  tile.region = placement.region;
  tile.nodes = batch.nodes || chain.nodes().empty()
                   ? batch.nodes
                   : backend_.upload(chain.cropNodes(placement.reach, placement.placed));
  chain.localise(placement.reach, placement.placed);
  tile.placed = std::move(placement.placed);
  tile.folds = batch.folds.pixels();
  tile.keptResult = batch.result;
  tile.chain = &chain.exact();
  tile.inverse = inverse ? &*inverse : nullptr;
  tile.indexToWorld = placement.indexToWorld;
  tile.report = &report_;

  const Image& result = batch.target.image;
  const Region place = countedFrom(batch.target.start, tile.region);
  onDevice() ? resampleOnDevice(backend_, tile, result, place) : resampleNatively(tile, result, place);
}

}  // namespace warpix
