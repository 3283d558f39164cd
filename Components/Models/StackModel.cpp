// A stack is optimised as one model per frame, whose parameters lie one after the other.

#include <fmt/ranges.h>

#include <cmath>

#include "Components/Models/BSplineGrid.h"
#include "Components/Models/Scales.h"
#include "Components/Models/TransformModel.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/SeriesTransforms.h"

namespace warpix {
namespace {

Geometry frameGridFor(const ComponentKeys& keys) {
  if (keys.dimension() < 3) {
    keys.map.reject("Transform",
                    "needs a series, but the images are 2-D. Give all frames in one file, with time "
                    "as its last axis, as both -f and -m.");
  }
  return frameGridOf(keys.fixed);
}

class StackModel : public TransformModel {
 public:
  std::optional<Layers::Kind> layering() const final { return Layers::Kind::Stack; }

  std::shared_ptr<const TransformBase> transform() const final {
    StackTransform::Frames frames(layers_.count);
    for (int64_t frame = 0; frame < layers_.count; ++frame) frames[frame] = transformOf(frame);
    return std::make_shared<StackTransform>(name_, frameGrid_.dimension + 1, std::move(frames),
                                            layers_.origin, layers_.spacing);
  }

 protected:
  explicit StackModel(const ComponentKeys& keys)
      : name_(keys.map.require<std::string>("Transform")),
        frameGrid_(frameGridFor(keys)),
        layers_{Layers::Kind::Stack, 0, frameCountOf(keys.fixed), timeOfFrame(keys.fixed, 0),
                keys.fixed.spacing[frameGrid_.dimension]} {}

  virtual std::shared_ptr<const TransformBase> transformOf(int64_t frame) const = 0;

  // Unlike the header's, this grid may be without its direction.
  static StageInputs frameInputsOf(const StageInputs& inputs) {
    return {.fixed = Image({frameGridOf(inputs.fixed.geometry())}, nullptr)};
  }

  std::string name_;
  Geometry frameGrid_;
  Layers layers_;
};

class BSplineStackModel final : public StackModel {
 public:
  explicit BSplineStackModel(const ComponentKeys& keys) : StackModel(keys), frames_(layers_.count) {
    const ComponentKeys own{keys.map, frameGrid_, frameGrid_, keys.label, 0, keys.levelCount, keys.owner};
    for (auto& frame : frames_) frame = makeBSplineModel(own, "BSplineTransform", false);
    for (const Geometry& grid :
         bsplineGridsPerLevel(keys.map, {.fixed = Image({frameGrid_}, nullptr)}, keys.levelCount, order()))
      checkParameterCount(keys.map, static_cast<double>(grid.voxelCount() * grid.dimension * layers_.count),
                          keys.fixed);
  }

  // As in elastix, the grid ignores the initial transform.
  void beginStage(const StageInputs& inputs, Log& log) override {
    for (const auto& frame : frames_) frame->beginStage(frameInputsOf(inputs), log);
  }

  Basis beginLevel(int level) override {
    Basis all = frames_.front()->beginLevel(level);
    for (size_t frame = 1; frame < frames_.size(); ++frame) {
      const Basis own = frames_[frame]->beginLevel(level);
      all.start.insert(all.start.end(), own.start.begin(), own.start.end());
      all.stepScales.insert(all.stepScales.end(), own.stepScales.begin(), own.stepScales.end());
      all.parameterCount += own.parameterCount;
    }
    all.layers = layers_;
    return all;
  }

  void setParameters(const Parameters& parameters) override {
    const int64_t nodes = std::ssize(parameters) / layers_.count;
    for (int64_t frame = 0; frame < layers_.count; ++frame)
      frames_[frame]->setParameters(
          {parameters.begin() + frame * nodes, parameters.begin() + (frame + 1) * nodes});
  }

  int order() const override { return frames_.front()->order(); }

 private:
  std::shared_ptr<const TransformBase> transformOf(int64_t frame) const override {
    return frames_[frame]->transform();
  }

  std::vector<std::unique_ptr<TransformModel>> frames_;
};

class LinearStackModel final : public StackModel {
 public:
  LinearStackModel(const ComponentKeys& keys, LinearKind kind)
      : StackModel(keys), keys_(keys.map), kind_(kind), slots_(slotsOf(kind, frameGrid_.dimension)) {
    // Wrong keys should stop the run before its first stage, not at this one.
    Log silent;
    LinearStackModel::beginStage({.fixed = Image({keys.fixed}, nullptr)}, silent);
  }

  void beginStage(const StageInputs& inputs, Log& log) override {
    const Geometry& series = inputs.fixed.geometry();
    centre_ = findCentre(inputs, log);
    StageInputs lastFrame = frameInputsOf(inputs);
    lastFrame.initial = chainAt(inputs.initial, series.dimension, timeOfFrame(series, layers_.count - 1));
    lastFrame.combination = inputs.combination;
    const std::vector<double> scales = stackScales(kind_, keys_, lastFrame, centre_, layers_.count);
    basis_ = {.parametrisation = kind_ == LinearKind::Euler    ? int{math::ParametersAreEuler}
                                 : kind_ == LinearKind::Affine ? int{math::ParametersAreLogarithms}
                                                               : int{math::ParametersAreNodes},
              .worldToBasis = AffineMap::shift(-centre_),
              .start = Parameters(math::LinearNodeCount * layers_.count),
              .stepScales = Parameters(math::LinearNodeCount * layers_.count),
              .parameterCount = std::ssize(scales),
              .layers = layers_};
    for (size_t i = 0; i < scales.size(); ++i) {
      const Slot& slot = slots_[i % slots_.size()];
      basis_.stepScales[i / slots_.size() * math::LinearNodeCount + slot.node][slot.lane] =
          static_cast<float>(1 / std::sqrt(scales[i]));
    }
    log.detail(fmt::format("Scales for transform parameters are: {}", scales));
  }

  Basis beginLevel(int /*level*/) override { return basis_; }
  void setParameters(const Parameters& parameters) override { basis_.start = parameters; }
  int order() const override { return 0; }

 private:
  Vector findCentre(const StageInputs& inputs, Log& log) const {
    const Geometry& series = inputs.fixed.geometry();
    const Geometry frame = frameGridOf(series);
    if (kind_ == LinearKind::Translation) return centreOf(frame);
    Vector centre = givenCentre(keys_, frame, log).value_or(centreOf(frame));
    if (kind_ != LinearKind::Euler || inputs.initial.links.empty()) return centre;
    Vector sum = Vector::Zero();
    for (int64_t number = 0; number < layers_.count; ++number)
      sum += inputs.argumentAt(centre + Vector::Unit(frame.dimension) * timeOfFrame(series, number));
    sum[frame.dimension] = 0;
    return sum / static_cast<double>(layers_.count);
  }

  std::shared_ptr<const TransformBase> transformOf(int64_t frame) const override {
    std::vector<double> values(slots_.size());
    for (size_t i = 0; i < slots_.size(); ++i)
      values[i] = basis_.start[frame * math::LinearNodeCount + slots_[i].node][slots_[i].lane];
    return linearFrameOf(kind_, frameGrid_.dimension, values, centre_, false);
  }

  const ParameterMap& keys_;
  LinearKind kind_;
  std::vector<Slot> slots_;
  Vector centre_;
  Basis basis_;
};

}  // namespace

std::unique_ptr<TransformModel> makeBSplineStackModel(const ComponentKeys& keys) {
  return std::make_unique<BSplineStackModel>(keys);
}

std::unique_ptr<TransformModel> makeLinearStackModel(const ComponentKeys& keys, LinearKind kind) {
  return std::make_unique<LinearStackModel>(keys, kind);
}

}  // namespace warpix
