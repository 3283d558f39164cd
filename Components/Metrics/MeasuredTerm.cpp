#include "Components/Metrics/MeasuredTerm.h"

#include "Components/Metrics/MeasuredMath.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

SampledMetric measuredBy(std::shared_ptr<SetMeasurer> measurer) {
  return {.header = "Components/Metrics/MeasuredMath.h",
          .native = nativeFormulasOf<math::Measured>(),
          .measurer = std::move(measurer)};
}

// The sampled term only scatters, so one program serves for all interpolators.
LevelSetup forScattering(LevelSetup setup) {
  setup.fixedOrder = setup.movingOrder = setup.geometry.linkCount = 0;
  return setup;
}

class TermWithPoints final : public Term {
 public:
  TermWithPoints(std::unique_ptr<Term> term, int64_t count) : term_(std::move(term)) {
    points_.kind = math::DrawsGrid;
    points_.count = count;
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    term_->evaluate(points_, resultIndex, wanted);
  }

 private:
  std::unique_ptr<Term> term_;
  math::SampleSet points_{};
};

}  // namespace

std::unique_ptr<Term> makeMeasuredTerm(Backend& backend, std::shared_ptr<SetMeasurer> measurer,
                                       const LevelSetup& setup, const TermBuffers& buffers) {
  return makeSampledTerm(backend, measuredBy(std::move(measurer)), forScattering(setup), buffers);
}

opencl::ProgramSource measuredTermProgram(const TermOutline& term) {
  return programsOf(measuredBy(nullptr))({term.device, forScattering(term.setup), term.samplesPerIteration})
      .front();
}

std::unique_ptr<Term> withOwnPoints(std::unique_ptr<Term> term, int64_t count) {
  return std::make_unique<TermWithPoints>(std::move(term), count);
}

}  // namespace warpix
