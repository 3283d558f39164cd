#include "Components/Inverses/Inverse.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Components/Inverses/InverseStage.h"
#include "Components/Transforms/ChainParts.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {
namespace {

using Stages = std::vector<std::shared_ptr<const InverseStage>>;

Stages stagesOf(const TransformChain& chain, int dimension) {
  const size_t head = chain.inseparableLength();
  Stages stages{std::make_shared<InverseStage>(unfolded(chain.first(head)), dimension)};
  for (size_t link = head; link < chain.links.size(); ++link) {
    stages.push_back(std::make_shared<InverseStage>(unfolded({{chain.links[link]}}), dimension));
  }
  return stages;
}

std::optional<Mask> coverOfFolds(const Stages& stages, int dimension) {
  std::vector<Bounds> boxes;
  for (const auto& stage : stages) {
    parallelFor(std::ssize(boxes), 256, [&](int64_t begin, int64_t end) {
      for (int64_t box = begin; box < end; ++box) boxes[box] = stage->imageOf(boxes[box]);
    });
    const std::vector<Bounds> own = stage->foldedTargets();
    boxes.insert(boxes.end(), own.begin(), own.end());
  }
  if (boxes.empty()) return std::nullopt;
  const BoxGrid grid(boxes, dimension);
  const Image cover({.geometry = grid.geometry(), .pixelType = PixelType::UInt8});
  std::ranges::fill(cover.values<uint8_t>(), 0);
  for (const Bounds& box : boxes) grid.forEachCell(box, [&](int64_t at) { cover.values<uint8_t>()[at] = 1; });
  return Mask(cover);
}

}  // namespace

InverseChain::InverseChain(const TransformChain& chain, int dimension)
    : stages_(stagesOf(loadedWhole(chain), dimension)), foldedTargets_(coverOfFolds(stages_, dimension)) {
  if (const std::optional<AffineMap> forward = chain.affine()) affine_ = forward->inverse();
}

// Inverts the first stages, from the last of them backwards.
InverseChain::Result InverseChain::mapThrough(size_t stageCount, const Vector& target,
                                              const Vector* guess) const {
  if (!target.allFinite()) return {target, Status::Unsolved};
  if (stageCount == 0) return {target, Status::Solved};
  const size_t last = stageCount - 1;
  std::optional<Vector> start;
  if (guess != nullptr) {
    start = *guess;
    for (size_t stage = 0; stage < last; ++stage) start = stages_[stage]->map(*start);
  }
  const auto firstSolved = [&](const Preimages& preimages) -> std::optional<Result> {
    for (const Vector& point : preimages.points) {
      const Result result = mapThrough(last, point, guess);
      if (result.status == Status::Unsolved) continue;
      return Result{result.point, preimages.folds ? Status::Folded : result.status};
    }
    return std::nullopt;
  };
  const InverseStage& stage = *stages_[last];
  const Preimages within = stage.preimagesOf(target, start);
  if (const auto result = firstSolved(within)) return *result;
  if (const auto result = firstSolved(stage.preimagesBeyondBorders(target, within.estimate))) return *result;
  return {within.estimate, Status::Unsolved};
}

}  // namespace warpix
