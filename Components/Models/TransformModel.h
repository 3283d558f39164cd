#pragma once

#include <memory>
#include <span>
#include <vector>

#include "Common/Base/Log.h"
#include "Components/Keys/ComponentKeys.h"
#include "Components/Models/StageInputs.h"
#include "Components/Transforms/LayerMath.h"
#include "Components/Transforms/Layers.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Components/Transforms/ModeMath.h"

namespace warpix {

// The parameters as the back ends hold them: a float4 per node. Unused lanes stay zero.
using Parameters = std::vector<math::float4>;

// For a transform that is composed with each step, where others add it.
struct FlowRule {
  double smoothing;  // of a step, in cells
  float leastDeterminant;
};

struct Slot {
  int node, lane;
};

struct Modes;
struct Sliding;

// What the back ends need to know of the transform being optimised, at one level.
struct Basis {
  int order = 0;  // of the B-spline; 0 for a linear transform, or math::ModeBasis
  int parametrisation = math::ParametersAreNodes;
  AffineMap worldToBasis{};
  math::NodeGrid grid{};
  // A translation that the parameters leave out, as it may be too large for float.
  Vector startTranslation = Vector::Zero();
  Parameters start{};
  // elastix's parameters less these ones: the identity's, and the start translation. Empty means zeros.
  Parameters offsets{};
  // The optimizer works on parameters divided by these: one over the root of elastix's scales, and 0
  // to freeze a lane. Empty means all ones.
  Parameters stepScales{};
  int passiveEdgeWidth = 0;
  int64_t parameterCount = 0;  // as elastix counts them
  Layers layers{};             // along the last axis
  // If the stage registers a series: the layers of each of its frames. Positions then leave time out.
  std::vector<math::LayerTaps> frames{};
  std::optional<FlowRule> flow{};
  Parameters rest{};  // the nodes at which the diffusion penalty is 0; empty means zeros
  std::shared_ptr<const Modes> modes{};
  std::vector<Slot> slots{};  // of elastix's parameters, where the order and the parametrisation do not tell
  std::shared_ptr<const Sliding> sliding{};
};

// The step scale of a B-spline's passive edge.
constexpr float passiveStepScale = 0.01F;

// The transform of a stage while it is being optimised.
class TransformModel {
 public:
  virtual ~TransformModel() = default;

  // Starts from the identity, also after an earlier attempt.
  virtual void beginStage(const StageInputs& inputs, Log& log) = 0;
  // After beginStage(): the kind of map that the keys want a search of the images for, and its answer.
  virtual std::optional<LinearKind> soughtStart() const { return std::nullopt; }
  virtual void startFrom(const AffineMap& /*found*/) {}
  // Starts from where the last level ended.
  virtual Basis beginLevel(int level) = 0;
  virtual void setParameters(const Parameters& parameters) = 0;
  // After the level's last parameters are set. It may still change them.
  virtual void endLevel(int /*level*/) {}
  virtual std::shared_ptr<const TransformBase> transform() const = 0;
  // The order of its B-spline; 0 if it is linear, or math::ModeBasis.
  virtual int order() const = 0;
  virtual int parametrisation() const { return math::ParametersAreNodes; }
  // Whether its file names another, with its displacements.
  virtual bool isField() const { return false; }
  virtual std::optional<FlowRule> flowAt(int /*level*/) const { return std::nullopt; }
  // Set if it has a B-spline for each label of an image. Empty if the keys name none.
  virtual std::optional<std::string> slidingLabelsFile() const { return std::nullopt; }
  // Only a transform with layers can register a series.
  virtual std::optional<Layers::Kind> layering() const { return std::nullopt; }
};

// Where each of elastix's parameters lies among the nodes of LinearMath.h.
std::vector<Slot> slotsOf(LinearKind kind, int dimension);

// The nodes of a linear basis, and the transform that they stand for.
using LinearParameters = std::array<Vector, 4>;
std::shared_ptr<const TransformBase> linearTransformOf(const Basis& basis, int dimension,
                                                       const LinearParameters& nodes);
LinearParameters widened(std::span<const math::float4> nodes);

std::unique_ptr<TransformModel> makeLinearModel(const ComponentKeys& keys, LinearKind kind);
std::unique_ptr<TransformModel> makeBSplineModel(const ComponentKeys& keys, std::string name, bool isCyclic);
std::unique_ptr<TransformModel> makeDiffeomorphicModel(const ComponentKeys& keys);
// Affine stands for AffineLogStackTransform.
std::unique_ptr<TransformModel> makeLinearStackModel(const ComponentKeys& keys, LinearKind kind);
std::unique_ptr<TransformModel> makeBSplineStackModel(const ComponentKeys& keys);

}  // namespace warpix
