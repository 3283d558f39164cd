// Metrics of how far points end from where they should. In place of the moving image's index, their scene
// gives each sample its displacement T(x) - x, so they share the way there and back with the image metrics.

#include "Common/Frames.h"
#include "Components/Metrics/DistanceMath.h"
#include "Components/Metrics/MeanSquaresMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

// Displacements count from `origin`.
LevelScene displacementScene(LevelScene scene, const Vector& origin) {
  scene.geometry.toMoving = frameOf({}, {scene.unshifted.linear - scene.fixedToWorld.linear,
                                         scene.unshifted.offset - scene.fixedToWorld.offset - origin});
  scene.geometry.movingBuffer = {math::splat(-INFINITY), math::splat(INFINITY)};
  scene.fixedOrder = scene.movingOrder = 0;
  scene.slopes = math::SplineSlopes;
  scene.measuresDistances = true;
  return scene;
}

// Takes the scene's point pairs for its samples, whatever the sampler draws.
class PairedTerm final : public Term {
 public:
  PairedTerm(std::unique_ptr<Term> term, int64_t pairCount) : term_(std::move(term)) {
    pairs_.kind = math::DrawsGrid;
    pairs_.count = pairCount;
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    term_->evaluate(pairs_, resultIndex, wanted);
  }

 private:
  std::unique_ptr<Term> term_;
  math::SampleSet pairs_{};
};

std::unique_ptr<Term> makePointTerm(const TermInputs& inputs) {
  const std::vector<Vector>& fixed = inputs.stage.fixedPoints;
  const std::vector<Vector>& moving = inputs.stage.movingPoints;
  // The images may lie a metre apart, which would cost float its digits.
  const Vector origin = moving.at(0) - fixed.at(0);
  const AffineMap toIndex = inputs.scene.fixedToWorld.inverse();
  std::vector<math::PointPair> pairs(fixed.size());
  for (size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = {toFloat4(toIndex(fixed[i])), toFloat4(Vector(moving[i] - fixed[i] - origin))};

  LevelScene scene = displacementScene(inputs.scene, origin);
  scene.pointPairs = inputs.backend.upload(pairs);
  scene.geometry.requiredShare = math::NeedsNoSample;
  const SampledMetric metric{"Components/Metrics/DistanceMath.h", nativeFormulasOf<math::MeanDistance>()};
  return std::make_unique<PairedTerm>(makeSampledTerm(inputs.backend, metric, scene, inputs.buffers),
                                      std::ssize(pairs));
}

std::unique_ptr<Term> makeMagnitudeTerm(const TermInputs& inputs) {
  if (inputs.scene.series) return makeDisplacementTermOnSeries(inputs);
  SampledMetric metric{"Components/Metrics/MeanSquaresMath.h", nativeFormulasOf<math::MeanSquares>()};
  metric.settings.factor = 1;
  return makeSampledTerm(inputs.backend, metric, displacementScene(inputs.scene, Vector::Zero()),
                         inputs.buffers);
}

}  // namespace

Metric correspondingPointsMetric(const ComponentKeys& /*keys*/) { return {makePointTerm, true}; }

Metric displacementMagnitudePenalty(const ComponentKeys& /*keys*/) {
  return {.makeTerm = makeMagnitudeTerm, .isPenalty = true, .onSeries = OnSeries::Also};
}

}  // namespace warpix
