#pragma once

#include <map>

#include "Common/Compute/Backend.h"
#include "Components/Quality/Verdict.h"
#include "Components/Series/ReferencePatches.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

class Log;

// How a frame lies on a reference.
struct FrameLink {
  const ComparedFrame *reference, *frame;
  AffineMap pose{};
  double score = 0;  // from 0 to 1: the mean fourth power of the patches' correlation
  Verdict verdict = Verdict::Ok;
};

// Refines the poses of many frames at once, by Gauss-Newton steps on the local correlation, from coarse to
// fine. It reaches about a twentieth of a frame's side.
class Tracker {
 public:
  // The levels and the patches suit frames like `model`. The mask is on the references.
  Tracker(Backend& backend, const Geometry& model, std::optional<Mask> mask);

  // Sets each link's pose and score. Links of one reference should follow each other.
  void track(std::span<FrameLink> links, LinearKind kind, Log& log);

 private:
  struct Level {
    double voxelSize;
    Index patchSize;
  };
  using Patches = std::vector<ReferencePatches>;  // of each level

  Patches cutPatches(const ComparedFrame& reference) const;
  size_t batchLength(std::span<const FrameLink> links) const;
  void trackBatch(std::span<FrameLink> links, std::span<const Patches* const> patches, LinearKind kind) const;

  Backend& backend_;
  std::optional<Mask> mask_;
  std::vector<Level> levels_;  // finest first
  // By the thumbnail's pixels, which no later frame can have while they are here.
  std::map<std::shared_ptr<std::byte>, Patches> cut_;
  size_t mostCut_;
  int judgedLevel_ = 0;  // which gives the score
};

}  // namespace warpix
