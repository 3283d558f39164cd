#include "Common/Frames.h"
#include "Components/Transforms/BSplineGrid.h"
#include "Components/Transforms/DeviceChain.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/TransformModel.h"

namespace warpix {
namespace {

class BSplineModel final : public TransformModel {
 public:
  BSplineModel(ComponentKeys keys, std::string name)
      : keys_(keys.map), name_(std::move(name)), order_(keys.within("BSplineTransformSplineOrder", 3, 1, 3)) {
    if (keys.get("UseCyclicTransform", false)) {
      keys.reject(
          "UseCyclicTransform",
          "asks for a cyclic B-spline, which warpix does not have. Set it to \"false\", or use elastix.");
    }
    for (keys.level = 0; keys.level < keys.levelCount; ++keys.level) {
      passiveEdgeWidths_.push_back(keys.within("PassiveEdgeWidth", 0, 0));
    }
    // A wrong schedule should stop the run before its first stage, not at this one.
    layOutGrids({.fixed = Image({keys.fixed}, nullptr)});
  }

  void beginStage(const StageInputs& inputs, Log& /*log*/) override {
    layOutGrids(inputs);
    spline_ = {grids_[0], order_};
    spline_.values.resize(grids_[0].voxelCount() * grids_[0].dimension);
  }

  Basis beginLevel(int level) override {
    const Geometry& grid = grids_[level];
    if (grid != spline_.geometry) spline_ = refineGrid(spline_, grid);
    return {.order = order_,
            .worldToBasis = worldToIndex(grid),
            .grid = nodeGridOf(grid, order_),
            .start = packNodes(spline_),
            .stepScales = passiveEdgeScales(grid, passiveEdgeWidths_[level]),
            .passiveEdgeWidth = passiveEdgeWidths_[level],
            .parameterCount = std::ssize(spline_.values)};
  }

  void setParameters(const Parameters& parameters) override {
    const int dimension = spline_.geometry.dimension;
    for (size_t node = 0; node < parameters.size(); ++node) {
      for (int axis = 0; axis < dimension; ++axis)
        spline_.values[node * dimension + axis] = parameters[node][axis];
    }
  }

  std::shared_ptr<const Transform> transform() const override {
    return std::make_shared<BSplineTransform>(name_, spline_);
  }
  int order() const override { return order_; }

 private:
  void layOutGrids(const StageInputs& inputs) {
    grids_ = bsplineGridsPerLevel(keys_, inputs, static_cast<int>(passiveEdgeWidths_.size()), order_);
  }

  Parameters passiveEdgeScales(const Geometry& grid, int width) const {
    if (width == 0) return {};
    const math::int4 size = toInt4(grid.size);
    if (!math::allLanes((size + 1) / 2 > width, grid.dimension)) {
      keys_.reject("PassiveEdgeWidth",
                   fmt::format("leaves no active node in a grid of {}. Lower it, or use a finer grid.",
                               grid.sizeText()));
    }
    Parameters scales(grid.voxelCount());
    for (int64_t node = 0; node < grid.voxelCount(); ++node) {
      const math::int4 at = math::voxelAt(size, node);
      scales[node] = math::splat(
          math::allLanes((at >= width) & (at < size - width), grid.dimension) ? 1 : passiveStepScale);
    }
    return scales;
  }

  const ParameterMap& keys_;
  std::string name_;
  int order_;
  std::vector<int> passiveEdgeWidths_;
  std::vector<Geometry> grids_;
  DisplacementGrid spline_;
};

}  // namespace

std::unique_ptr<TransformModel> makeBSplineModel(const ComponentKeys& keys, std::string name) {
  return std::make_unique<BSplineModel>(keys, std::move(name));
}

}  // namespace warpix
