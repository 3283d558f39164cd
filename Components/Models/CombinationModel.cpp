#include "Components/Models/CombinationModel.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "Common/Compute/Frames.h"
#include "Common/Image/Bounds.h"
#include "Components/Models/Modes.h"
#include "Components/Models/Scales.h"
#include "Components/Transforms/DeviceChain.h"
#include "Components/Transforms/SampledChain.h"

namespace warpix {
namespace {

// The fixed grid, extended or cut to hold these points with room for those between them.
Geometry gridAround(const std::vector<Vector>& points, const Geometry& fixed) {
  const AffineMap toIndex = worldToIndex(fixed);
  Bounds box;
  for (const Vector& point : points) box.include(toIndex(point));
  const Vector margin = (box.high - box.low) / 16 + Vector::Ones();
  Region region = fixed.whole();
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const auto whole = [](double index) {
      return static_cast<int64_t>(std::clamp(std::floor(index), -1e5, 1e5));
    };
    region.start[axis] = whole(box.low[axis] - margin[axis]);
    region.size[axis] = whole(box.high[axis] + margin[axis]) + 2 - region.start[axis];
  }
  return fixed.cropped(region);
}

Modes modesOf(const StageInputs& inputs, const std::vector<Vector>& arguments,
              const AffineMap& basisToWorld) {
  const std::vector<SubTransform>& parts = inputs.subTransforms;
  const Geometry grid = gridAround(arguments, inputs.fixed.geometry());
  math::ModeShape shape{};
  shape.kind = math::ModesAreChains;
  shape.count = static_cast<int>(parts.size());
  Modes modes(shape);
  std::vector<math::ModeChain> chains;
  std::vector<math::float4> nodes;
  double reach = finestSpacingOf(grid);
  for (const SubTransform& part : parts) {
    const DeviceChain chain(initialForBackends(part.chain, {grid}));
    PlacedChain placed = chain.place(basisToWorld);
    for (math::ChainLink& link : placed.links) link.grid.layout.start += std::ssize(nodes);
    nodes.insert(nodes.end(), chain.nodes().begin(), chain.nodes().end());
    chains.push_back({toMatrix3(placed.unshifted.linear - basisToWorld.linear),
                      toFloat4(Vector(placed.unshifted.offset - basisToWorld.offset)),
                      modes.append(placed.links),
                      static_cast<int>(placed.links.size()),
                      {}});
    for (const Vector& point : arguments) reach = std::max(reach, (part.chain.map(point) - point).norm());
  }
  shape.placesAt = modes.append(chains);
  shape.nodesAt = modes.append(nodes);
  shape.perReach = static_cast<float>(1 / reach);
  modes.put(0, shape);
  return modes;
}

class CombinationModel final : public TransformModel {
 public:
  explicit CombinationModel(const ComponentKeys& keys)
      : keys_(keys.map),
        dimension_(keys.dimension()),
        count_(keys_.list<std::string>("SubTransforms").size()),
        normalises_(setting<bool>(keys_, "NormalizeCombinationWeights")) {
    if (dimension_ > 3) keys_.reject("Transform", "can be fitted in 2 or 3 dimensions only.");
    if (count_ == 0) keys_.reject("SubTransforms", "is missing. List the transform files to combine.");
    givenScales_ = givenWeightScales(keys_, count_);
  }

  void beginStage(const StageInputs& inputs, Log& log) override {
    parts_ = inputs.subTransforms;
    if (parts_.size() != count_)
      keys_.reject("SubTransforms", "names files that this job does not read. Register a pair.");
    const std::vector<Vector> arguments = argumentsOver(inputs);
    const AffineMap basisToWorld = AffineMap::shift(arguments[arguments.size() / 2]);
    Modes modes = modesOf(inputs, arguments, basisToWorld);
    modes.normalises = normalises_;
    const math::float4 first = math::unitVector(0) * static_cast<float>(startWeight());
    std::fill_n(&modes.table[math::FirstAmplitude], count_, first);
    basis_ = {.order = math::ModeBasis,
              .worldToBasis = basisToWorld.inverse(),
              .start = Parameters(count_),
              .offsets = Parameters(count_, first),
              .parameterCount = static_cast<int64_t>(count_),
              .modes = std::make_shared<Modes>(std::move(modes))};
    const std::vector<double> scales =
        givenScales_ ? *givenScales_ : estimatedWeightScales(inputs, normalises_);
    for (const double scale : scales) {
      basis_.slots.push_back({static_cast<int>(basis_.slots.size()), 0});
      basis_.stepScales.push_back(math::unitVector(0) * static_cast<float>(1 / std::sqrt(scale)));
    }
    log.detail(fmt::format("Scales for transform parameters are: {}", scales));
  }

  Basis beginLevel(int /*level*/) override { return basis_; }

  void setParameters(const Parameters& parameters) override {
    basis_.start = parameters;
    if (normalises_ && !WeightedCombination::canNormalise(weights()))
      keys_.reject("NormalizeCombinationWeights",
                   "needs a positive sum of weights, which the optimizer has lost. Take shorter steps.");
  }

  std::shared_ptr<const TransformBase> transform() const override {
    return std::make_shared<WeightedCombination>(dimension_, parts_, weights(), normalises_);
  }

  int order() const override { return math::ModeBasis; }

 private:
  double startWeight() const { return normalises_ ? 1 / static_cast<double>(count_) : 0; }

  std::vector<double> weights() const {
    std::vector<double> weights(count_, startWeight());
    for (size_t i = 0; i < count_; ++i) weights[i] += basis_.start[i][0];
    return weights;
  }

  const ParameterMap& keys_;
  int dimension_;
  size_t count_;
  bool normalises_;
  std::optional<std::vector<double>> givenScales_;
  std::vector<SubTransform> parts_;
  Basis basis_;
};

}  // namespace

std::unique_ptr<TransformModel> makeCombinationModel(const ComponentKeys& keys) {
  return std::make_unique<CombinationModel>(keys);
}

}  // namespace warpix
