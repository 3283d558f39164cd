#include "Components/Models/BSplineGrid.h"
#include "Components/Models/TransformModel.h"
#include "Components/Models/Unfolding.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Transforms/DeviceChain.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/SeriesTransforms.h"

namespace warpix {
namespace {

constexpr const char* determinantKey = "MinimumJacobianDeterminant";

class BSplineModel final : public TransformModel {
 public:
  BSplineModel(ComponentKeys keys, std::string name, bool isCyclic)
      : keys_(keys.map),
        name_(std::move(name)),
        order_(keys.within("BSplineTransformSplineOrder", 1, 3)),
        isCyclic_(isCyclic) {
    for (keys.level = 0; keys.level < keys.levelCount; ++keys.level) {
      passiveEdgeWidths_.push_back(keys.within("PassiveEdgeWidth", 0));
      if (keys_.has(determinantKey)) leastDeterminants_.push_back(keys.within(determinantKey, 0.001, 0.9));
    }
    if (keys_.has(determinantKey) &&
        (isCyclic || keys.dimension() > 3 || combinationOf(keys_) != Combination::Compose))
      keys_.reject(determinantKey,
                   "needs a composed B-spline of 2 or 3 axes that is not cyclic. Remove the key.");
    // A wrong schedule should stop the run before its first stage, not at this one.
    Log silent;
    layOutGrids({.fixed = Image({keys.fixed}, nullptr)}, silent);
  }

  void beginStage(const StageInputs& inputs, Log& log) override {
    layOutGrids(inputs, log);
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
            .parameterCount = std::ssize(spline_.values),
            .layers = Layers::of(grid, order_, isCyclic_)};
  }

  void setParameters(const Parameters& parameters) override {
    const int dimension = spline_.geometry.dimension;
    for (size_t node = 0; node < parameters.size(); ++node) {
      for (int axis = 0; axis < dimension; ++axis)
        spline_.values[node * dimension + axis] = parameters[node][axis];
    }
  }

  void endLevel(int level) override {
    if (!leastDeterminants_.empty()) unfold(spline_, leastDeterminants_[level]);
  }

  std::shared_ptr<const TransformBase> transform() const override {
    if (isCyclic_) return std::make_shared<CyclicBSplineTransform>(name_, spline_);
    return std::make_shared<BSplineTransform>(name_, spline_);
  }
  int order() const override { return order_; }
  std::optional<Layers::Kind> layering() const override {
    return isCyclic_ ? Layers::Kind::Cyclic : Layers::Kind::Spline;
  }

 private:
  void layOutGrids(const StageInputs& inputs, Log& log) {
    grids_ = bsplineGridsPerLevel(keys_, inputs, static_cast<int>(passiveEdgeWidths_.size()), order_);
    if (isCyclic_) makeCyclic(grids_, keys_, inputs.fixed.geometry(), order_, log);
  }

  Parameters passiveEdgeScales(const Geometry& grid, int width) const {
    if (width == 0) return {};
    const auto isActive = [&](const Index& at) {
      for (int axis = 0; axis < grid.dimension; ++axis) {
        if (at[axis] < width || at[axis] >= grid.size[axis] - width) return false;
      }
      return true;
    };
    if (!isActive({width, width, width, width})) {
      keys_.reject("PassiveEdgeWidth",
                   "leaves no active control point in a grid of {}. Lower it, or use a finer grid.",
                   grid.sizeText());
    }
    Parameters scales(grid.voxelCount());
    const SampleGrid nodes{.count = grid.size};
    for (int64_t node = 0; node < grid.voxelCount(); ++node)
      scales[node] = math::splat(isActive(nodes.indexOf(node)) ? 1 : passiveStepScale);
    return scales;
  }

  const ParameterMap& keys_;
  std::string name_;
  int order_;
  bool isCyclic_;
  std::vector<int> passiveEdgeWidths_;
  std::vector<double> leastDeterminants_;  // empty: it may fold
  std::vector<Geometry> grids_;
  DisplacementGrid spline_;
};

}  // namespace

std::unique_ptr<TransformModel> makeBSplineModel(const ComponentKeys& keys, std::string name, bool isCyclic) {
  return std::make_unique<BSplineModel>(keys, std::move(name), isCyclic);
}

}  // namespace warpix
