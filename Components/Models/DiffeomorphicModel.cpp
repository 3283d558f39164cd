// A field of displacements that a Flow keeps free of folds.

#include "Common/Compute/Frames.h"
#include "Common/Compute/GridRows.h"
#include "Common/Image/Coordinates.h"
#include "Components/Models/BSplineGrid.h"
#include "Components/Models/Flow.h"
#include "Components/Transforms/DeviceChain.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/NeighbourMath.h"

namespace warpix {
namespace {

constexpr int linearOrder = 1;

// Interpolates linearly, and repeats the edges.
Parameters resampled(const Parameters& nodes, const Geometry& from, const Geometry& to) {
  const math::NodeGrid grid = nodeGridOf(from, linearOrder);
  const math::Frame frame = frameOf(worldToIndex(from), indexToWorld(to));
  const math::float4 last = math::lastPositionIn(&grid.layout);
  const math::int4 size = toInt4(to.size);
  Parameters result(to.voxelCount());
  forEachGridRow(to.dimension, size, [&](auto dim, int64_t row, math::int4 first) {
    forEachInRow(size, first, [&](math::int4 node) {
      const math::float4 at = math::locateIndex(&frame, dim, math::toFloat4(node));
      result[row * size[0] + node[0]] =
          math::gridJet(nodes.data(), &grid, dim, linearOrder, math::clamped4(at, last)).value;
    });
  });
  return result;
}

class DiffeomorphicModel final : public TransformModel {
 public:
  explicit DiffeomorphicModel(ComponentKeys keys) : keys_(keys.map) {
    if (combinationOf(keys_) != Combination::Compose) {
      keys_.reject("HowToCombineTransforms",
                   R"(must be "Compose" for a DiffeomorphicTransform, as a sum of transforms can fold.)");
    }
    for (keys.level = 0; keys.level < keys.levelCount; ++keys.level) {
      rules_.push_back({keys.within("UpdateSmoothingInCells", 0.0, 100.0),
                        static_cast<float>(keys.within("MinimumJacobianDeterminant", 0.001, 0.9))});
    }
    // A wrong schedule should stop the run before its first stage, not at this one.
    layOutGrids({.fixed = Image({keys.fixed}, nullptr)});
  }

  void beginStage(const StageInputs& inputs, Log& /*log*/) override {
    layOutGrids(inputs);
    grid_ = grids_.front();
    nodes_.assign(grid_.voxelCount(), math::float4{});
  }

  Basis beginLevel(int level) override {
    if (grids_[level] != grid_) nodes_ = resampled(nodes_, grid_, grids_[level]);
    grid_ = grids_[level];
    return fieldBasis(grid_, nodes_, rules_[level]);
  }

  void setParameters(const Parameters& parameters) override { nodes_ = parameters; }
  int order() const override { return linearOrder; }
  bool isField() const override { return true; }
  std::optional<FlowRule> flowAt(int level) const override { return rules_[level]; }

  std::shared_ptr<const TransformBase> transform() const override {
    const Image field({grid_, PixelType::Float32, grid_.dimension});
    parallelFor(std::ssize(nodes_), 1 << 14, [&](int64_t begin, int64_t end) {
      float* value = field.values<float>().data() + begin * grid_.dimension;
      for (const math::float4 node : std::span(nodes_).subspan(begin, end - begin)) {
        for (int axis = 0; axis < grid_.dimension; ++axis) *value++ = node[axis];
      }
    });
    return std::make_shared<DeformationFieldTransform>("", field, linearOrder);
  }

 private:
  // After a linear chain the grids turn with the fixed image. They then waste no node on its surroundings,
  // and dense metrics find a node's voxels in a box. Such a grid needs a direction in its file.
  void layOutGrids(const StageInputs& inputs) {
    const auto levels = static_cast<int>(rules_.size());
    const std::optional<AffineMap> initial = inputs.initial.affine();
    if (!initial || !inputs.usesDirectionCosines || !std::isnormal(determinantOf(initial->linear))) {
      grids_ = bsplineGridsPerLevel(keys_, inputs, levels, linearOrder);
      return;
    }
    grids_ = bsplineGridsPerLevel(keys_, {.fixed = inputs.fixed}, levels, linearOrder);
    for (Geometry& grid : grids_) grid = mappedGrid(grid, *initial);
  }

  const ParameterMap& keys_;
  std::vector<FlowRule> rules_;
  std::vector<Geometry> grids_;
  Geometry grid_;
  Parameters nodes_;
};

}  // namespace

std::unique_ptr<TransformModel> makeDiffeomorphicModel(const ComponentKeys& keys) {
  return std::make_unique<DiffeomorphicModel>(keys);
}

}  // namespace warpix
