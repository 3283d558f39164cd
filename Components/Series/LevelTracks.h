#pragma once

#include "Components/Series/TrackFits.h"
#include "Components/Series/Tracker.h"

namespace warpix {

// The descent of a batch of links on one level.
class LevelTracks {
 public:
  // Link i has the i-th of `frames`, whose voxels are means over `box`, and `patches[i]`.
  LevelTracks(Backend& backend, std::span<const FrameLink> links,
              std::span<const ReferencePatches* const> patches, Buffer frames, const Index& box,
              const Index& patchSize);

  // Takes those of these poses that score higher.
  void consider(std::span<const FrameLink> others);
  // Until each step is shorter than the tolerance, in voxels.
  void descend(LinearKind kind, double tolerance);

  const AffineMap& poseOf(size_t link) const { return states_[link].pose; }
  double scoreOf(size_t link) const { return states_[link].score; }

 private:
  struct State {
    const ReferencePatches* patches;
    math::Track track;
    AffineMap toFrameIndex, pose;
    double score = 0;
    AffineMap lastStep{Matrix::Zero()};  // as it was solved
    double stride = 1;                   // the multiple of that which was taken

    math::Track under(const AffineMap& map) const;
    double scoreIn(const PatchTotals& totals) const;
    double step(const PatchTotals& totals, LinearKind kind);  // gives its length
  };

  Backend& backend_;
  TrackedLevel level_;
  std::vector<State> states_;
};

}  // namespace warpix
