#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "Common/Compute/Frames.h"
#include "Components/Resamplers/SeriesResampler.h"
#include "Components/Resamplers/SourceParts.h"
#include "Components/Resamplers/Tile.h"
#include "Components/Transforms/ChainParts.h"

namespace warpix {

// Computes a warp on one back end, in tiles that fit its memory. The warp must outlive it.
class Resampler {
 public:
  // `hostBudget` is for its own work, without the results that it returns.
  Resampler(Backend& backend, const Warp& warp, size_t hostBudget = SIZE_MAX);

  const Geometry& grid() const { return warp_.grid; }
  WarpReport& report() { return report_; }
  bool holdsWholeSource() const { return holdsWholeSource_; }
  size_t bytesPerVoxel() const;  // that compute() takes

  // Makes each frame the current one in turn. Its indices lie on the axes beyond the grid's.
  void forEachFrame(const std::function<void(const Index&)>& visit);
  // A region of the current frame.
  Image compute(const Region& region);
  Image computeAll();

  // From a source that is on the device, to a result that stays there. The warp's source only describes it.
  bool canStayOnDevice() const;
  Buffer computeOnDevice(const Buffer& source);

 private:
  struct Placement {
    Region region{}, part{};  // of the result, and of the source
    AffineMap indexToWorld{};
    AffineMap unshifted{};  // where the chain's linear part, or its inverse, takes the tile's indices
    PlacedChain placed{};
    DeviceChain::Reach reach{};
  };

  void prepareChain();
  void startFrame();
  void restoreGaps(const Region& region, const Image& result);
  bool onDevice() const { return backend_.queue() != nullptr; }
  PixelType workingType() const { return source_ ? source_->workingType() : PixelType::Float32; }
  bool fits(const Region& part, int64_t tileVoxels, size_t nodeBytes) const;
  Placement place(const Region& region) const;
  math::Frame frameTo(const AffineMap& worldToTarget, const Placement& placement) const;
  Region partHolding(const math::Box& positions) const;
  math::ResampleTile planOf(const Placement& placement, const AffineMap& worldToSource) const;
  void fill(const Region& region, const Image& result, const Index& resultStart);
  void fillByChainParts(const Region& region, const Image& result, const Index& resultStart);
  void fillAsHostPlaces(const Region& region, const Image& result);
  void fillTile(Placement placement, const Image& result, const Index& resultStart);

  Backend& backend_;
  const Warp& warp_;
  ImageInfo info_;
  std::optional<InverseChain> inverse_;      // unless it has a closed form
  std::optional<InverseChain> hostInverse_;  // in its place, if the host places the voxels
  std::optional<SeriesResampler> series_;    // which then does all the work
  std::optional<ChainParts> chainParts_;     // if set, the chain is that of the region in hand
  DeviceChain chain_;
  std::optional<SourceParts> source_;
  std::unique_ptr<Warp> nearestWarp_;  // these two find where the source's gaps land
  std::unique_ptr<Resampler> nearest_;
  StoredMask folds_;
  Buffer allNodes_, wholeSource_;  // if they fit
  Buffer keptResult_;
  math::Box anyShift_{};  // bounds, for an inverse
  size_t budget_ = 0, hostBudget_;
  bool holdsWholeSource_ = true;
  Index frame_{};
  WarpReport report_;
};

}  // namespace warpix
