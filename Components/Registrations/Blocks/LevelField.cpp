#include "Components/Registrations/Blocks/LevelField.h"

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"
#include "Components/Models/Flow.h"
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

// By least squares, from the nodes' indices.
AffineMap linearPartOf(const std::vector<Vector>& targets, const Region& nodes, int dimension) {
  const Vector middle = (toVector(nodes.size) - Vector::Ones()) / 2;
  Vector mean = Vector::Zero(), squares = Vector::Zero();
  Matrix products = Matrix::Zero();
  for (int64_t number = 0; number < std::ssize(targets); ++number) {
    const Vector index = toVector(voxelOf({{}, nodes.size}, number)) - middle;
    mean += targets[number] / static_cast<double>(targets.size());
    squares += index.cwiseAbs2();
    products += targets[number] * index.transpose();
  }
  AffineMap map;
  for (int axis = 0; axis < dimension; ++axis) map.linear.col(axis) = products.col(axis) / squares[axis];
  map.offset = mean - map.linear * middle;
  return map;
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
std::vector<Vector> LevelField::shiftsAt(const Region& nodes) const {
  const AffineMap toVoxel = worldToIndex(fixed_).after(indexToWorld(grid_.nodes())),
                  toWorld = indexToWorld(fixed_);
  const Vector last = toVector(fixed_.size) - Vector::Ones();
  const auto& [transform, combination] = soFar_.links.back();
  std::vector<Vector> shifts(nodes.voxelCount());
  parallelFor(nodes.voxelCount(), 1024, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      const Vector point = toWorld(toVoxel(toVector(voxelOf(nodes, number))).cwiseMax(0).cwiseMin(last));
      const Vector argument = combination == Combination::Compose ? initial_.map(point) : point;
      shifts[number] = transform->map(argument) - argument;
    }
  });
  return shifts;
}

// What is linear within the block is kept out of its nodes, or the penalty would flatten it at the borders.
void LevelField::place(int64_t block, BlockTask& task) const {
  const Region nodes = grid_.nodesOf(block);
  task.voxels = grid_.voxelsOf(block);
  task.nodes = grid_.nodes().cropped(nodes);
  const AffineMap toWorld = indexToWorld(task.nodes);
  const auto indexOf = [&](int64_t number) { return toVector(voxelOf(task.nodes.whole(), number)); };
  std::vector<Vector> targets = shiftsAt(nodes);
  for (int64_t number = 0; number < std::ssize(targets); ++number)
    targets[number] += initial_.map(toWorld(indexOf(number)));
  const AffineMap fromIndex = linearPartOf(targets, nodes, task.nodes.dimension);
  task.linear = fromIndex.after(worldToIndex(task.nodes));
  task.start.resize(targets.size());
  for (int64_t number = 0; number < std::ssize(targets); ++number)
    task.start[number] = toFloat4(targets[number] - fromIndex(indexOf(number)));
}

std::optional<BlockAnswer> LevelField::answerOf(int64_t block) const {
  if (!store_->has(firstAnswer_ + block)) return std::nullopt;
  return unpackedAnswer(store_->record(firstAnswer_ + block));
}

void LevelField::keep(int64_t block, const std::string& answer) const {
  store_->keep(firstAnswer_ + block, asBytes(answer));
}

// The weights of the blocks around a node add up to 1. An empty block adds no move, so its neighbours' fade
// into it.
Parameters LevelField::blendedNodes(const Region& nodes) const {
  Parameters values(nodes.voxelCount());
  std::ranges::transform(shiftsAt(nodes), values.begin(),
                         [](const Vector& shift) { return toFloat4(shift); });
  for (const int64_t block : grid_.blocksNear(nodes)) {
    const Region own = grid_.nodesOf(block);
    const std::optional<Region> shared = overlapOf(own, nodes);
    const Parameters moves = shared ? answerOf(block).value().moves : Parameters{};
    for (int64_t number = 0; !moves.empty() && number < shared->voxelCount(); ++number) {
      const Index node = voxelOf(*shared, number);
      float weight = 1;
      for (int axis = 0; axis < fixed_.dimension; ++axis) weight *= grid_.weightOf(own, axis, node[axis]);
      values[numberOf(node, nodes)] += moves[numberOf(node, own)] * weight;
    }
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
      const Geometry cells = placed.cropped(around);
      const Parameters nodes = easedNodes(
          fieldBasis(linear ? cells : mappedGrid(cells, {initial_.spatialJacobian(centreOf(cells))}),
                     blendedNodes(around), {0, leastDeterminant}),
          easingRounds);
      std::vector<float> values;
      values.reserve(core.voxelCount() * dimension);
      for (int64_t number = 0; number < core.voxelCount(); ++number) {
        const math::float4 node = nodes[numberOf(voxelOf(core, number), around)];
        for (int axis = 0; axis < dimension; ++axis) values.push_back(node[axis]);
      }
      store_->keep(firstCore_ + block, std::as_bytes(std::span(values)));
    }
  });
  const Source field(std::make_shared<StoredCores>(grid_, placed, store_, firstCore_), "the refined field");
  return {fieldTransformOf("", field, 1), linear ? Combination::Compose : Combination::Add};
}

}  // namespace warpix
