#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "Common/Compute/Frames.h"
#include "Components/Resamplers/ProjectedWarp.h"
#include "Components/Resamplers/SeriesResampler.h"
#include "Components/Resamplers/SourceParts.h"
#include "Components/Resamplers/Tile.h"
#include "Components/Transforms/ChainParts.h"

namespace warpix {

struct ResamplerUse {
  size_t hostBudget = SIZE_MAX;  // for its own work, without the results that it returns
  int threads = 1;               // that call compute()
  bool isForOnePart = false;     // so the whole source is of no use
};

// Computes a warp on one back end. A batch is a region of the result whose part of the source is on the back
// end at once, and its tiles are short enough for float. The warp's source must outlive it.
class Resampler {
 public:
  Resampler(Backend& backend, const Warp& warp, const ResamplerUse& use = {});

  const Geometry& grid() const { return warp_.grid; }
  WarpReport& report() { return report_; }
  bool holdsWholeSource() const { return holdsWholeSource_; }
  size_t bytesPerVoxel() const;  // that compute() takes

  // A region of one frame, whose indices lie on the axes beyond the grid's. Threads that call this at once
  // take turns on the back end, and read the source meanwhile.
  Image compute(const Region& region);
  Image computeAll();

  // From a source that is on the device, to a result that stays there. The warp's source only describes it.
  bool canStayOnDevice() const;
  Buffer computeOnDevice(const Buffer& source);

 private:
  // The warp's chain, or one that stands for it in some region.
  struct Mapping {
    Mapping(TransformChain own, int dimension, bool inverts);

    DeviceChain chain;
    std::optional<InverseChain> inverse;  // unless it has a closed form
    math::Box anyShift{};                 // bounds, for that inverse
  };

  // What a call of compute() fills.
  struct Target {
    Image image;
    Index start{}, frame{};
  };

  struct Placement {
    Region region{};
    math::Box positions{};  // in the source
    AffineMap indexToWorld{};
    AffineMap unshifted{};  // where the chain's linear part, or its inverse, takes the tile's indices
    PlacedChain placed{};
    DeviceChain::Reach reach{};
  };

  struct Batch {
    const Mapping& mapping;
    Target target;
    Region part{};  // of the source
    Buffer source{};
    Buffer nodes{};   // all of the mapping's, if they fit
    Buffer result{};  // if set, it stands for the target's pixels
    StoredMask folds{};
  };

  bool onDevice() const { return backend_.queue() != nullptr; }
  PixelType workingType() const { return source_ ? source_->workingType() : PixelType::Float32; }
  size_t bytesOfVoxels(int64_t voxels) const { return voxels * info_.channels * bytesOf(workingType()); }
  bool sharesAllNodes(const Mapping& mapping) const;
  size_t bytesFor(const Mapping& mapping, const Placement& placement) const;
  bool fits(const Region& part, int64_t tileVoxels, size_t otherBytes) const;
  void restoreGaps(const Region& region, const Image& result);

  Placement place(const Mapping& mapping, const Region& region) const;
  math::Frame frameTo(const Mapping& mapping, const AffineMap& worldToTarget,
                      const Placement& placement) const;
  Region partHolding(const Placement& placement, int64_t halo, const Region& within) const;
  math::ResampleTile planOf(const Batch& batch, const Placement& placement, const Region& part,
                            const AffineMap& worldToSource) const;

  void fillAsHostPlaces(const Region& region, const Target& target);
  void fillByChainParts(const Region& region, const Target& target);
  void fill(const Mapping& mapping, const Region& region, const Target& target);
  void fillFromParts(const Mapping& mapping, const Placement& placement, const Target& target);
  void fillBatch(Batch batch, const Region& region);
  void fillTiles(const Batch& batch, const Region& region);
  void fillTile(const Batch& batch, Placement placement, const Region& part);

  Backend& backend_;
  TransformChain chain_;  // with its combinations unfolded
  Warp warp_;
  ImageInfo info_;
  // The first of these five that is set does the mapping. With none, the host places the voxels forwards.
  std::optional<Mapping> mapping_;
  std::optional<ChainParts> chainParts_;
  std::optional<InverseChain> hostInverse_;
  std::optional<SeriesResampler> series_;   // which then does all the work
  std::optional<ProjectedWarp> projected_;  // and so does this
  std::optional<SourceParts> source_;
  Region wholeSource_;  // of one frame
  size_t budget_ = 0, hostBudget_;
  int threads_;
  bool holdsWholeSource_ = true;
  WarpReport report_;

  std::mutex turn_;                    // for the back end and the members below
  std::unique_ptr<Warp> nearestWarp_;  // these two find where the source's gaps land
  std::unique_ptr<Resampler> nearest_;
  Buffer allNodes_, heldSource_;  // if they fit
  std::optional<Index> heldFrame_;
};

}  // namespace warpix
