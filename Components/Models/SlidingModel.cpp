#include "Components/Models/SlidingModel.h"

#include <cstring>

#include "Common/Compute/Frames.h"
#include "Common/Image/Regions.h"
#include "Components/Models/BSplineGrid.h"
#include "Components/Models/Modes.h"
#include "Components/Transforms/DeviceChain.h"
#include "Components/Transforms/SlidingMath.h"
#include "Components/Transforms/SlidingTransform.h"

namespace warpix {
namespace {

constexpr int splineOrder = SlidingTransform::order;

std::vector<math::float4> tableOf(const SlidingGrid& grid) {
  const Image& labels = grid.labels->lookup.image();
  const std::span<uint8_t> bytes = labels.values<uint8_t>();
  std::vector<math::float4> table(math::FirstLabels + bytes.size() / sizeof(math::float4) + 1);
  const AffineMap toVoxel = worldToIndex(labels.geometry()).after(indexToWorld(grid.nodes));
  for (int axis = 0; axis < 3; ++axis)
    table[math::ToLabelVoxel + axis] = toFloat4(Vector(toVoxel.linear.col(axis)));
  // The voxels of a shrunk image lie halfway between two of the labels', and rounding must not choose.
  table[math::ToLabelVoxel + 3] = toFloat4(toVoxel.offset) + 0.501F;
  table[math::LabelVoxels] = math::toFloat4(toInt4(labels.geometry().size));
  table[math::EndOfPart] = nodeGridOf(grid.nodes, splineOrder).valid.high;
  const int last = grid.nodes.dimension - 1;
  table[math::ToNextPart][last] = static_cast<float>(grid.nodes.size[last]);
  std::memcpy(&table[math::FirstLabels], bytes.data(), bytes.size());
  return table;
}

// Nodes often lie halfway between voxels. Along turned axes rounding would then choose their normals, and
// elastix, which rounds otherwise, would misread the file.
void avoidTies(Geometry& nodes, const Geometry& labels) {
  if (directionOf(labels).isDiagonal(0)) return;
  const Vector nudge = indexToWorld(labels).linear * Vector::Constant(1e-6);
  for (int axis = 0; axis < nodes.dimension; ++axis) nodes.origin[axis] += nudge[axis];
}

// Each label's spline is refined whole. A new node takes the motion along its normal from the label that it
// lies in.
std::vector<double> refined(const SlidingGrid& coarse, std::span<const double> parameters,
                            const SlidingGrid& fine) {
  const SlidingLabels& labels = *fine.labels;
  const int dimension = fine.nodes.dimension;
  const AffineMap toWorld = indexToWorld(fine.nodes);
  std::vector<double> result(SlidingGrid::planeCount(labels.count, dimension) * fine.axes.size());
  for (int label = 0; label < labels.count; ++label) {
    const DisplacementGrid spline = refineGrid(coarse.splineOf(label, parameters), fine.nodes);
    for (int64_t node = 0; node < std::ssize(fine.axes); ++node) {
      Index voxel = labels.lookup.voxelAt(toWorld(toVector(voxelOf(fine.nodes.whole(), node))));
      for (int axis = 0; axis < dimension; ++axis)  // beyond the image, the nearest label moves its edge
        voxel[axis] = std::clamp<int64_t>(voxel[axis], 0, labels.lookup.image().geometry().size[axis] - 1);
      Vector shift = Vector::Zero();
      std::copy_n(&spline.values[node * dimension], dimension, shift.data());
      for (int axis = labels.lookup.labelOf(voxel) == label ? 0 : 1; axis < dimension; ++axis)
        result[fine.placeOf(label, axis, node)] = fine.axes[node].col(axis).dot(shift);
    }
  }
  return result;
}

class SlidingModel final : public TransformModel {
 public:
  explicit SlidingModel(const ComponentKeys& keys)
      : keys_(keys.map),
        levels_(keys.levelCount),
        labelsFile_(keys_.get<std::string>(SlidingTransform::labelsKey, "")) {
    checkSlidingKeys(keys_, keys.dimension());
    if (constexpr auto key = "ITKTransformOutputFileNameExtension"; !keys_.get<std::string>(key, "").empty())
      keys_.reject(key, "cannot be met: ITK has no {}. Remove the key.", SlidingTransform::name);
    // A wrong schedule should stop the run before its first stage, not at this one.
    bsplineGridsPerLevel(keys_, {.fixed = Image({keys.fixed}, nullptr)}, levels_, splineOrder);
  }

  void beginStage(const StageInputs& inputs, Log& log) override {
    labels_ = inputs.slidingLabels;
    grids_ = bsplineGridsPerLevel(keys_, inputs, levels_, splineOrder);
    for (Geometry& grid : grids_) avoidTies(grid, labels_->lookup.image().geometry());
    for (const Geometry& grid : grids_)
      checkParameterCount(keys_, static_cast<double>(grid.voxelCount()) * grid.dimension * labels_->count,
                          inputs.fixed.geometry());
    checkCover(inputs, log);
    grid_ = gridAt(0);
    parameters_.assign(SlidingGrid::planeCount(labels_->count, dimension()) * grid_->axes.size(), 0);
  }

  Basis beginLevel(int level) override {
    if (grids_[level] != grid_->nodes) {
      const std::shared_ptr<const SlidingGrid> coarse = std::exchange(grid_, gridAt(level));
      parameters_ = refined(*coarse, parameters_, *grid_);
    }
    const auto sliding = std::make_shared<Sliding>(Sliding{labels_->count, {}, tableOf(*grid_)});
    for (const Matrix& axes : grid_->axes) sliding->axes.push_back(toMatrix3(axes));
    Geometry stacked = grid_->nodes;
    stacked.size[dimension() - 1] *= labels_->count;
    Basis basis{.order = splineOrder,
                .worldToBasis = worldToIndex(grid_->nodes),
                .grid = nodeGridOf(stacked, splineOrder),
                .start = Parameters(stacked.voxelCount()),
                .stepScales = Parameters(stacked.voxelCount()),
                .parameterCount = std::ssize(parameters_),
                .slots = slots(),
                .sliding = sliding};
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const auto [node, lane] = basis.slots[i];
      basis.start[node][lane] = static_cast<float>(parameters_[i]);
      basis.stepScales[node][lane] = 1;
    }
    return basis;
  }

  void setParameters(const Parameters& parameters) override {
    std::ranges::transform(slots(), parameters_.begin(),
                           [&](Slot slot) { return +parameters[slot.node][slot.lane]; });
  }

  std::shared_ptr<const TransformBase> transform() const override {
    return std::make_shared<SlidingTransform>(grid_, parameters_);
  }
  int order() const override { return splineOrder; }
  std::optional<std::string> slidingLabelsFile() const override { return labelsFile_; }

 private:
  int dimension() const { return grid_->nodes.dimension; }

  std::shared_ptr<const SlidingGrid> gridAt(int level) const {
    return std::make_shared<SlidingGrid>(SlidingGrid{labels_, grids_[level]});
  }

  std::vector<Slot> slots() const {
    const auto points = static_cast<int>(grid_->axes.size());
    std::vector<Slot> slots(parameters_.size());
    for (int label = 0; label < labels_->count; ++label) {
      for (int axis = label == 0 ? 0 : 1; axis < dimension(); ++axis) {
        for (int point = 0; point < points; ++point)
          slots[grid_->placeOf(label, axis, point)] = {label * points + point, axis};
      }
    }
    return slots;
  }

  void checkCover(const StageInputs& inputs, Log& log) const {
    const std::vector<Vector> points = argumentsOver(inputs);
    const int64_t covered = std::ranges::count_if(points, [&](const Vector& point) {
      return labels_->lookup.labelOf(labels_->lookup.voxelAt(point)) >= 0;
    });
    if (2 * covered >= std::ssize(points)) return;
    log.warning(
        "The label image {} covers {}% of the fixed image{}, and nothing moves beyond it. Check its origin, "
        "spacing and direction.",
        labels_->name, 100 * covered / std::ssize(points),
        inputs.initial.links.empty() || inputs.combination == Combination::Add
            ? ""
            : " as the initial transform places that");
  }

  const ParameterMap& keys_;
  int levels_;
  std::string labelsFile_;
  std::shared_ptr<const SlidingLabels> labels_;
  std::vector<Geometry> grids_;
  std::shared_ptr<const SlidingGrid> grid_;
  std::vector<double> parameters_;
};

}  // namespace

std::unique_ptr<TransformModel> makeSlidingModel(const ComponentKeys& keys) {
  return std::make_unique<SlidingModel>(keys);
}

}  // namespace warpix
