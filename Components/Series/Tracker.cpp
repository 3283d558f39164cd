#include "Components/Series/Tracker.h"

#include "Common/Base/Log.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/Image/BoxMeans.h"
#include "Components/Filters/Conversion.h"
#include "Components/Filters/Downsampling.h"
#include "Components/Series/LevelTracks.h"

namespace warpix {
namespace {

// In 2-D and in 3-D. A score is taken where neither noise nor a slight deformation spoils it.
constexpr std::array<int64_t, 2> fewestVoxels{28 * 28, 12 * 12 * 12}, mostJudgedVoxels{200 * 200, 150'000};
constexpr int patchesOfFinestLevel = 2048, patchesOfOtherLevels = 512;
// A host's caches and page tables favour small batches, and a device's launches large ones.
constexpr size_t nativeBatchBytes = size_t{32} << 20, deviceBatchBytes = size_t{512} << 20;

// The factors that bring a level's voxels nearer to this size.
Index halvingOf(const Geometry& finer, int dimension, double voxelSize) {
  Index factors{1, 1, 1, 1, 1};
  for (int axis = 0; axis < dimension; ++axis) {
    if (finer.size[axis] >= 8 && finer.spacing[axis] < 0.75 * voxelSize) factors[axis] = 2;
  }
  return factors;
}

// Thick slices get flat patches.
Index patchSizeFor(const Geometry& grid) {
  Index size{8, 8, 1, 1, 1};
  if (grid.dimension == 2) return size;
  const auto thickest =
      std::max_element(grid.spacing.begin(), grid.spacing.begin() + 3) - grid.spacing.begin();
  const auto shortest = std::min_element(grid.size.begin(), grid.size.begin() + 3) - grid.size.begin();
  const bool isThin = grid.size[shortest] < 4;
  if (!isThin && grid.spacing[thickest] < 2.5 * finestSpacingOf(grid)) return {4, 4, 4, 1, 1};
  std::swap(size[2], size[isThin ? shortest : thickest]);
  return size;
}

// In floats, one after the other along a further axis.
Volume stackOf(Backend& backend, std::span<const FrameLink> links) {
  const ImageInfo& info = links.front().frame->source.info();
  Geometry grid{info.geometry.dimension + 1, info.geometry.size, info.geometry.spacing};
  grid.size[info.geometry.dimension] = std::ssize(links);
  const Volume stack{grid, backend.allocate(links.size() * info.byteCount()), info.pixelType};
  for (size_t i = 0; i < links.size(); ++i)
    backend.write(stack.pixels, links[i].frame->pixels().bytes(), i * info.byteCount());
  return info.pixelType == PixelType::Float32 ? stack : toFloatVolume(backend, stack);
}

// Of a reference, at most.
size_t bytesOfPatches(const Geometry& grid) {
  return 6 * sizeof(float) *
         std::min<size_t>(grid.voxelCount(), size_t{patchesOfFinestLevel} * mostPatchPoints);
}

bool stacksWith(const ImageInfo& one, const ImageInfo& other) {
  return one.geometry.size == other.geometry.size && one.geometry.spacing == other.geometry.spacing &&
         one.pixelType == other.pixelType;
}

}  // namespace

Tracker::Tracker(Backend& backend, const Geometry& model, std::optional<Mask> mask)
    : backend_(backend),
      mask_(std::move(mask)),
      mostCut_(std::min(size_t{2} << 30, cappedHostMemory() / 8) / bytesOfPatches(model)) {
  const int dimension = model.dimension;
  Geometry grid = model;
  for (double size = finestSpacingOf(model);; size *= 2) {
    const Geometry level = gridOfBoxes(grid, halvingOf(grid, dimension, size));
    if (!levels_.empty() && (level.size == grid.size || level.voxelCount() < fewestVoxels[dimension - 2]))
      break;
    if (grid.voxelCount() > mostJudgedVoxels[dimension - 2]) judgedLevel_ = static_cast<int>(levels_.size());
    levels_.push_back({size, patchSizeFor(level)});
    grid = level;
  }
}

Tracker::Patches Tracker::cutPatches(const ComparedFrame& reference) const {
  Backend& native = nativeBackend();
  std::vector<Volume> volumes{toFloatVolume(native, shareImage(native, reference.pixels()))};
  while (volumes.size() < levels_.size()) {
    const Geometry& finer = volumes.back().geometry;
    volumes.push_back(downsample(native, volumes.back(),
                                 halvingOf(finer, finer.dimension, levels_[volumes.size()].voxelSize),
                                 Thinning::Resample));
  }
  Patches patches;
  for (size_t level = 0; level < levels_.size(); ++level) {
    patches.push_back(patchesOf(reference, volumes[level], levels_[level].patchSize,
                                level == 0 ? patchesOfFinestLevel : patchesOfOtherLevels, mask_));
  }
  return patches;
}

size_t Tracker::batchLength(std::span<const FrameLink> links) const {
  const size_t room = std::min({backend_.queue() != nullptr ? deviceBatchBytes : nativeBatchBytes,
                                backend_.availableMemory() / 4, backend_.largestBuffer()});
  const ImageInfo& first = links.front().frame->source.info();
  const size_t ofFrame = first.valueCount() * sizeof(float);
  const size_t ofReference = bytesOfPatches(first.geometry);
  size_t length = 1;
  for (size_t bytes = ofFrame + ofReference; length < links.size(); ++length) {
    bytes += ofFrame + (links[length].reference == links[length - 1].reference ? 0 : ofReference);
    if (bytes > room || !stacksWith(first, links[length].frame->source.info())) break;
  }
  return length;
}

void Tracker::track(std::span<FrameLink> links, LinearKind kind, Log& log) {
  for (size_t done = 0; done < links.size();) {
    const std::span batch = links.subspan(done, batchLength(links.subspan(done)));
    if (cut_.size() > mostCut_) {
      std::erase_if(
          cut_, [&](const auto& own) { return own.first != batch.front().reference->thumbnail.storage(); });
    }
    std::vector<const Patches*> patches;
    std::vector<std::pair<const ComparedFrame*, Patches*>> fresh;
    for (const FrameLink& link : batch) {
      const auto [place, isNew] = cut_.try_emplace(link.reference->thumbnail.storage());
      if (isNew) fresh.emplace_back(link.reference, &place->second);
      patches.push_back(&place->second);
    }
    parallelFor(std::ssize(fresh), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) *fresh[i].second = cutPatches(*fresh[i].first);
    });
    trackBatch(batch, patches, kind);
    done += batch.size();
    log.progress("Tracking", static_cast<double>(done) / static_cast<double>(links.size()));
  }
}

void Tracker::trackBatch(std::span<FrameLink> links, std::span<const Patches* const> patches,
                         LinearKind kind) const {
  std::optional<InPhase> phase(std::in_place, Phase::Pyramids);
  std::vector<Volume> stacks{stackOf(backend_, links)};
  std::vector<Index> boxes{{1, 1, 1, 1, 1}};
  while (stacks.size() < levels_.size()) {
    const Geometry& finer = stacks.back().geometry;
    Index factors = halvingOf(finer, finer.dimension - 1, levels_[stacks.size()].voxelSize);
    stacks.push_back(downsample(backend_, stacks.back(), factors, Thinning::Resample));
    std::ranges::transform(factors, boxes.back(), factors.begin(), std::multiplies());
    boxes.push_back(factors);
  }

  phase.emplace(Phase::Iterations);
  const std::vector<FrameLink> given(links.begin(), links.end());
  for (auto level = std::ssize(levels_) - 1; level >= 0; --level) {
    std::vector<const ReferencePatches*> own(links.size());
    std::ranges::transform(patches, own.begin(), [&](const Patches* all) { return &(*all)[level]; });
    LevelTracks tracks(backend_, links, own, stacks[level].pixels, boxes[level], levels_[level].patchSize);
    // A coarser level may have been led astray.
    if (level >= judgedLevel_ && level + 1 < std::ssize(levels_)) tracks.consider(given);
    tracks.descend(kind, level == 0 ? 0.002 : 0.03);
    for (size_t i = 0; i < links.size(); ++i) {
      // Where noise or a deformation spoils a finer level, that has nothing to add.
      if (level < judgedLevel_ && tracks.scoreOf(i) < 0.6 * links[i].score) continue;
      links[i].pose = tracks.poseOf(i);
      if (level >= judgedLevel_) links[i].score = tracks.scoreOf(i);
    }
  }
}

}  // namespace warpix
