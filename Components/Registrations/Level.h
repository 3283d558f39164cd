#pragma once

#include <map>
#include <tuple>

#include "Components/Pyramids/ImageStores.h"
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
  std::shared_ptr<std::map<int, Carried>> carried = std::make_shared<std::map<int, Carried>>();  // by term
};

// Puts one level's images, masks, samplers and metrics on the back end.
class Level {
 public:
  Level(const StageContext& stage, int number, Basis basis);

  CostFunction& cost() { return *cost_; }
  LevelProblem problem();

  // Gives a point's place in the basis from its number, or NaN outside the fixed mask. For any thread.
  using Placer = std::function<math::float4(int64_t)>;
  Placer placerOfVoxels(int term);  // of its fixed image

  // For WritePyramidImagesAfterEachResolution.
  Volume pyramidImage(Side side, int position) const;

 private:
  // One pyramid's image at this level, with the mask that goes with it.
  struct View {
    Volume image;
    StoredMask mask;
    float knownShare = 1;  // of the voxels, if the mask leaves out gaps
    std::optional<ValueRange> range{};
    std::map<int, Buffer> coefficients{};  // by spline order
  };

  const LevelPlan& plan() const { return stage_.plan.levels[number_]; }
  const Pyramid& pyramidOf(Side side, int position) const;
  const Image& imageOf(Side side, int position) const;
  View& viewOf(Side side, const TermPlan& term);
  View& unmaskedViewOf(Side side, int position);
  std::optional<int> maskNumberOf(Side side, const TermPlan& term) const;
  Mask maskOf(Side side, int number, const Index& factors) const;
  ValueRange rangeOf(Side side, const TermPlan& term);
  Buffer coefficientsOf(View& view, int order);
  std::shared_ptr<const Sampler> samplerOf(const TermPlan& term);
  std::shared_ptr<const Sampler> makeSamplerFor(const TermPlan& term, const SamplerSettings& settings);
  math::TermSetup geometryOf(const TermPlan& term, const PlacedChain& placed);
  SeriesLevel seriesOf(const TermPlan& term);
  void addFeatures(const TermPlan& term, LevelSetup& setup);
  LevelSetup setupOf(const TermPlan& term, const Sampler& sampler);
  Placer placerOf(const TermPlan& term, const math::SampleSet& set);
  std::vector<math::float4> pointsOf(const math::SampleSet& set);
  std::vector<math::float4> gridPoints(int64_t wanted);

  const StageContext& stage_;
  int number_;
  Basis basis_;
  uint64_t randomStream_;
  std::map<std::tuple<Side, int, std::optional<int>>, View> views_;  // by pyramid and mask
  std::map<std::pair<int, const View*>, std::shared_ptr<const Sampler>> samplers_;
  std::optional<CostFunction> cost_;
};

}  // namespace warpix
