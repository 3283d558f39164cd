#pragma once

#include "Components/Inverses/BoxGrid.h"
#include "Components/Inverses/SmoothChain.h"

namespace warpix {

// The small parts of a chain's domain where it turns space inside out, or nearly. A continuous map reaches
// a target twice only if it does so once from such a part.
class Folds {
 public:
  Folds(const SmoothChain& chain, int dimension);

  const std::vector<Bounds>& targets() const { return targets_; }  // a box around the image of each part
  std::vector<Vector> centresReaching(const Vector& target) const;

 private:
  std::vector<Vector> centres_;
  std::vector<Bounds> targets_;
  std::optional<BoxGrid> cells_;
  std::vector<std::vector<uint32_t>> partsOfCell_;
};

// A box around points of a curved patch, with room for the bulges between them.
Bounds roomyBoxAround(std::span<const Vector> points, int dimension);

}  // namespace warpix
