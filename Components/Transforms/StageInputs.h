#pragma once

#include "Common/Image.h"
#include "Common/Mask.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// What a stage of a registration starts from, at full resolution.
struct StageInputs {
  Image fixed{};  // one channel, any pixel type
  Image moving{};
  std::optional<Mask> fixedMask{};
  std::optional<Mask> movingMask{};
  TransformChain initial{};
  Combination combination = Combination::Compose;

  // Where the stage's own transform is evaluated for a point of the fixed image.
  Vector argumentAt(const Vector& fixedPoint) const {
    return combination == Combination::Compose ? initial.map(fixedPoint) : fixedPoint;
  }
};

}  // namespace warpix
