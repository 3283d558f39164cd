#pragma once

#include <span>

#include "Components/Starts/Candidate.h"
#include "Components/Starts/PatchRuns.h"

namespace warpix {

// Two miniatures on a back end. The first is cut into patches, of which the flat ones are left out.
class PatchedPair : public MiniaturePair {
 public:
  PatchedPair(Backend& backend, MiniaturePair pair);

  // Flips the first's rows, and gives the reflection that this amounts to.
  AffineMap mirrorFirst();

  int64_t patchCount() const { return patchCount_; }
  // Of the first, in its indices. Levers are measured from the middle, in radii.
  Vector middle() const { return (toVector(first.grid.size) - Vector::Ones()) / 2; }
  double radius() const { return middle().norm() + 1; }

  // Under each of these maps between indices.
  std::vector<PatchTotals> fit(std::span<const AffineMap> maps) const;

 private:
  void cutPatches();

  Backend& backend_;
  math::PatchPairs pairs_{};
  int64_t patchCount_ = 0;
  Buffer corners_, patches_;  // whole runs, filled up with NaN values
  Buffer second_;
};

}  // namespace warpix
