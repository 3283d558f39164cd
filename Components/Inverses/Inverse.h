#pragma once

#include <memory>

#include "Common/Image/Mask.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

class InverseStage;

// Finds the point that a chain maps to a target. Threads may share it.
//
// A grid displaces nothing beyond its border, so the chain jumps there. Targets that the jump skips are
// Unsolved. Targets that it reaches twice are Solved by the point within the grid, since the other one was
// never registered. They are not among foldedTargets(): to find the same point, take Newton steps with
// positions clamped to the grid's valid box, and leave the grid out only if they end outside that box.
class InverseChain {
 public:
  // Throws an Error if a linear part of the chain is singular. It loads a FieldInParts whole, which
  // ChainParts avoids.
  InverseChain(const TransformChain& chain, int dimension);

  enum class Status {  // from the best to the worst
    Solved,
    Folded,    // the point is a solution, but the chain folds there, so it is not the only one
    Unsolved,  // the point is finite if the target is, and means nothing
  };
  struct Result {
    Vector point;
    Status status;
  };

  std::optional<AffineMap> affine() const { return affine_; }  // set when the chain is linear

  Result map(const Vector& target) const { return mapThrough(stages_.size(), target, nullptr); }
  // A good guess saves steps, and chooses among the solutions in a fold.
  Result map(const Vector& target, const Vector& guess) const {
    return mapThrough(stages_.size(), target, &guess);
  }

  // A coarse cover of the targets that may be Folded, along the world's axes; nothing if there are none.
  const std::optional<Mask>& foldedTargets() const { return foldedTargets_; }
  bool mayFoldAt(const Vector& target) const { return foldedTargets_ && foldedTargets_->contains(target); }

 private:
  Result mapThrough(size_t stageCount, const Vector& target, const Vector* guess) const;

  std::optional<AffineMap> affine_;
  std::vector<std::shared_ptr<const InverseStage>> stages_;  // the chain is their composition
  std::optional<Mask> foldedTargets_;
};

}  // namespace warpix
