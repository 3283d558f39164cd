#pragma once

// The field of a level of blocks: what the transform so far adds to the stage's initial chain, and the
// blocks' moves on top of that.

#include "Components/Blocks/BlockGrid.h"
#include "Components/Blocks/BlockStore.h"
#include "Components/Blocks/BlockTask.h"

namespace warpix {

class LevelField {
 public:
  // `soFar` ends with the stage's transform, and is known within the `fixed` image.
  LevelField(const BlockGrid& grid, int level, TransformChain soFar, const Geometry& fixed,
             std::shared_ptr<BlockStore> store);

  // Fills in where the block lies, and where it starts from.
  void place(int64_t block, BlockTask& task) const;
  std::optional<BlockAnswer> answerOf(int64_t block) const;
  void keep(int64_t block, const std::string& answer) const;

  // Once all blocks have answered: blends them, and eases any cell that this brings near to folding. The
  // field stays in the store.
  TransformChain::Link blended(float leastDeterminant) const;

 private:
  Parameters shiftsAt(const Region& nodes) const;
  Parameters blendedNodes(const Region& nodes) const;

  BlockGrid grid_;
  uint64_t firstAnswer_, firstCore_;  // among the store's records
  TransformChain soFar_, initial_;
  Geometry fixed_;
  std::shared_ptr<BlockStore> store_;
};

}  // namespace warpix
