#include "Components/Blocks/LevelField.h"

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"
#include "Components/Models/Flow.h"
#include "Components/Transforms/ChainParts.h"
#include "Components/Transforms/FieldInParts.h"

namespace warpix {
namespace {

// A round reaches one node further, so cores that are eased with this many around them fit together.
constexpr int easingRounds = 4;

int64_t numberOf(const Index& node, const Region& region) {
  const auto along = [&](int axis) { return node[axis] - region.start[axis]; };
  return along(0) + region.size[0] * (along(1) + region.size[1] * along(2));
}

Index negated(Index index) {
  for (int64_t& value : index) value = -value;
  return index;
}

// The blocks' cores in the store, as one image.
class StoredCores final : public ImageSource {
 public:
  StoredCores(const BlockGrid& grid, const Geometry& placed, std::shared_ptr<const BlockStore> store,
              uint64_t first)
      : grid_(grid),
        info_{placed, PixelType::Float32, placed.dimension},
        store_(std::move(store)),
        first_(first) {}

  const ImageInfo& info(int /*level*/) const override { return info_; }

  Image read(const Region& region, int /*level*/) const override {
    Image all = imageOn(region);
    const int last = info_.geometry.dimension - 1;
    for (const int64_t block : grid_.blocksNear(region)) {
      Region slab = grid_.coreOf(block);
      const std::optional<Region> wanted = overlapOf(slab, region);
      if (!wanted) continue;
      const int64_t skipped = wanted->start[last] - slab.start[last];
      slab.start[last] = wanted->start[last];
      slab.size[last] = wanted->size[last];
      const Image rows = imageOn(slab);
      store_->read(first_ + block, rows.bytes().size() / slab.size[last] * skipped, rows.bytes());
      paste(crop(rows, shifted(*wanted, negated(slab.start))), shifted(*wanted, negated(region.start)).start,
            all);
    }
    return all;
  }

 private:
  Image imageOn(const Region& region) const {
    return Image({info_.geometry.cropped(region), info_.pixelType, info_.channels});
  }

  BlockGrid grid_;
  ImageInfo info_;
  std::shared_ptr<const BlockStore> store_;
  uint64_t first_;
};

AffineMap tangentOf(const TransformChain& chain, const Vector& point) {
  const Matrix slope = chain.spatialJacobian(point);
  return {slope, chain.map(point) - slope * point};
}

}  // namespace

LevelField::LevelField(const BlockGrid& grid, int level, TransformChain soFar, const Geometry& fixed,
                       std::shared_ptr<BlockStore> store)
    : grid_(grid),
      firstAnswer_(static_cast<uint64_t>(2 * level) << 48),
      firstCore_(static_cast<uint64_t>(2 * level + 1) << 48),
      soFar_(std::move(soFar)),
      initial_(soFar_.first(soFar_.links.size() - 1)),
      fixed_(fixed),
      store_(std::move(store)) {}

// The outer nodes lie beyond the image, and take the shift at its edge.
Parameters LevelField::shiftsAt(const Region& nodes) const {
  const AffineMap toVoxel = worldToIndex(fixed_).after(indexToWorld(grid_.nodes())),
                  toWorld = indexToWorld(fixed_);
  const Vector last = toVector(fixed_.size) - Vector::Ones();
  const auto voxelAt = [&](const Vector& node) -> Vector { return toVoxel(node).cwiseMax(0).cwiseMin(last); };
  const Bounds voxels{voxelAt(toVector(nodes.start)), voxelAt(toVector(nodes.start) + toVector(nodes.size))};
  const TransformChain chain = croppedTo(soFar_, {toWorld, voxels}).value(),
                       before = chain.first(chain.links.size() - 1);
  const TransformChain::Link& own = chain.links.back();
  Parameters shifts(nodes.voxelCount());
  const int64_t rowLength = nodes.size[0];
  parallelFor(nodes.voxelCount() / rowLength, ceilDiv(1024, rowLength), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      Vector node = toVector(voxelOf(nodes, row * rowLength));
      for (int64_t x = 0; x < rowLength; ++x, ++node[0]) {
        const Vector point = toWorld(voxelAt(node));
        const Vector argument = own.combination == Combination::Compose ? before.map(point) : point;
        shifts[row * rowLength + x] = toFloat4(own.transform->map(argument) - argument);
      }
    }
  });
  return shifts;
}

void LevelField::place(int64_t block, BlockTask& task) const {
  const Region nodes = grid_.nodesOf(block);
  task.nodes = grid_.nodes().cropped(nodes);
  task.linear = tangentOf(initial_, centreOf(task.nodes));
  task.start = shiftsAt(nodes);
  if (initial_.affine()) return;
  const AffineMap toWorld = indexToWorld(task.nodes);
  forEachIndex(task.nodes.whole(), [&](int64_t number, const Index& node) {
    const Vector point = toWorld(toVector(node));
    task.start[number] += toFloat4(initial_.map(point) - task.linear(point));
  });
}

std::optional<BlockAnswer> LevelField::answerOf(int64_t block) const {
  if (!store_->has(firstAnswer_ + block)) return std::nullopt;
  return unpackedAnswer(store_->record(firstAnswer_ + block));
}

void LevelField::keep(int64_t block, const std::string& answer) const {
  store_->keep(firstAnswer_ + block, std::as_bytes(std::span(answer)));
}

// The weights of the blocks around a node add up to 1. An empty block adds no move, so its neighbours' fade
// into it.
Parameters LevelField::blendedNodes(const Region& nodes) const {
  Parameters values = shiftsAt(nodes);
  for (const int64_t block : grid_.blocksNear(nodes)) {
    const Region own = grid_.nodesOf(block);
    const std::optional<Region> shared = overlapOf(own, nodes);
    const Parameters moves = shared ? answerOf(block).value().moves : Parameters{};
    if (moves.empty()) continue;
    forEachIndex(*shared, [&](int64_t /*number*/, const Index& node) {
      float weight = 1;
      for (int axis = 0; axis < fixed_.dimension; ++axis) weight *= grid_.weightOf(own, axis, node[axis]);
      values[numberOf(node, nodes)] += moves[numberOf(node, own)] * weight;
    });
  }
  return values;
}

// After a linear chain the field follows it, as the stage's own did. Any other leaves no grid to follow on.
TransformChain::Link LevelField::blended(float leastDeterminant) const {
  const std::optional<AffineMap> linear = initial_.affine();
  const Geometry placed = linear ? mappedGrid(grid_.nodes(), *linear) : grid_.nodes();
  const int dimension = placed.dimension;
  parallelFor(grid_.count(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      if (store_->has(firstCore_ + block)) continue;
      const Region core = grid_.coreOf(block);
      Region around = core;
      for (int axis = 0; axis < dimension; ++axis) {
        around.start[axis] -= easingRounds;
        around.size[axis] += int64_t{2} * easingRounds;
      }
      around = overlapOf(around, placed.whole()).value();
      const Geometry cells = grid_.nodes().cropped(around);
      const Parameters nodes = easedNodes(fieldBasis(mappedGrid(cells, tangentOf(initial_, centreOf(cells))),
                                                     blendedNodes(around), {0, leastDeterminant}),
                                          easingRounds);
      std::vector<float> values;
      values.reserve(core.voxelCount() * dimension);
      forEachIndex(core, [&](int64_t /*number*/, const Index& node) {
        for (int axis = 0; axis < dimension; ++axis) values.push_back(nodes[numberOf(node, around)][axis]);
      });
      store_->keep(firstCore_ + block, std::as_bytes(std::span(values)));
    }
  });
  const Source field(std::make_shared<StoredCores>(grid_, placed, store_, firstCore_), "the refined field");
  return {fieldTransformOf("", field, 1), linear ? Combination::Compose : Combination::Add};
}

}  // namespace warpix
