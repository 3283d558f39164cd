#pragma once

#include <map>

#include "Common/Image/Image.h"
#include "Common/Image/Mask.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {

struct MeshSet;
struct SlidingLabels;

// The images and masks of one side from number 1 on. Each serves the metric of its number.
struct MoreInputs {
  std::vector<Image> images{};
  std::vector<Mask> masks{};
};

// The mean absolute deviations of two images' values.
struct Contrasts {
  float fixed = 0, moving = 0;
};

// What a stage of a registration starts from: the images, their overviews or a block.
struct StageInputs {
  Image fixed{};  // one channel, any pixel type
  Image moving{};
  std::optional<Mask> fixedMask{};
  std::optional<Mask> movingMask{};
  TransformChain initial{};
  Combination combination = Combination::Compose;
  MoreInputs moreFixed{}, moreMoving{};
  std::vector<Vector> fixedPoints{}, movingPoints{};  // in the world; if there are both, they pair up
  std::map<std::string, Image> namedImages{};         // those that parameter files name, by that name
  std::vector<SubTransform> subTransforms{};
  bool usesDirectionCosines = true;
  bool isInitialSought = false;     // the initial chain is that of stages which began with a search
  std::vector<int> judgedPairs{0};  // the numbers of the images that the start and the verdict look at

  std::vector<Contrasts> wholeContrasts{};  // for a block: of the whole images, by their numbers
  std::map<std::string, std::shared_ptr<const MeshSet>> meshSets{};  // by the labels of their metrics
  std::shared_ptr<const SlidingLabels> slidingLabels{};

  // Those of this number alone. A side that has no such image or mask gives its first.
  StageInputs pair(int number) const {
    StageInputs own = *this;
    const auto choose = [number](auto& first, auto& more) {
      if (number > 0 && number <= std::ssize(more)) first = more[number - 1];
      more.clear();
    };
    choose(own.fixed, own.moreFixed.images);
    choose(own.moving, own.moreMoving.images);
    choose(own.fixedMask, own.moreFixed.masks);
    choose(own.movingMask, own.moreMoving.masks);
    own.judgedPairs = {0};
    return own;
  }

  bool hasPointPairs() const { return !fixedPoints.empty() && !movingPoints.empty(); }

  std::vector<Geometry> fixedGrids() const {
    std::vector grids{fixed.geometry()};
    for (const Image& image : moreFixed.images) grids.push_back(image.geometry());
    return grids;
  }

  // Where the stage's own transform is evaluated for a point of the fixed image.
  Vector argumentAt(const Vector& fixedPoint) const {
    return combination == Combination::Compose ? initial.map(fixedPoint) : fixedPoint;
  }
};

}  // namespace warpix
