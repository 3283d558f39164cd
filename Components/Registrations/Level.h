#pragma once

#include <map>

#include "Components/Registrations/ImageStores.h"
#include "Components/Registrations/StagePlan.h"
#include "Components/Transforms/DeviceChain.h"

namespace warpix {

// What a stage's levels share on one back end.
struct StageContext {
  Backend& backend;
  const StagePlan& plan;
  const StageInputs& inputs;
  ImageStores& images;
  DeviceChain initial;
  Buffer initialNodes;
};

// Puts one level's images, masks, samplers and metrics on the back end.
class Level {
 public:
  Level(const StageContext& stage, int number, Basis basis);

  CostFunction& cost() { return *cost_; }
  LevelProblem problem();

  // For WritePyramidImagesAfterEachResolution.
  Volume pyramidImage(Side side, int position) const;

 private:
  // One pyramid's image at this level, with the mask that goes with it.
  struct View {
    Volume image;
    StoredMask mask;
    std::optional<ValueRange> range{};
    std::map<int, Buffer> coefficients{};  // by spline order
  };

  const LevelPlan& plan() const { return stage_.plan.levels[number_]; }
  const Pyramid& pyramidOf(Side side, int position) const;
  View& viewOf(Side side, int position);
  std::optional<Mask> maskOf(Side side, const Index& factors) const;
  ValueRange rangeOf(Side side, int position);
  Buffer coefficientsOf(View& view, int order);
  std::shared_ptr<const Sampler> makeSamplerFor(const TermPlan& term, const SamplerSettings& settings);
  math::Scene geometryOf(const TermPlan& term, const PlacedChain& placed);
  LevelScene sceneOf(const TermPlan& term, const Sampler& sampler);
  std::vector<math::float4> spreadPoints(int64_t wanted);

  const StageContext& stage_;
  int number_;
  Basis basis_;
  uint64_t randomStream_;
  std::map<std::pair<Side, int>, View> views_;
  std::optional<CostFunction> cost_;
};

}  // namespace warpix
