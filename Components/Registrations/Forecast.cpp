#include "Components/Registrations/Forecast.h"

#include <algorithm>

#include "Common/Compute/Frames.h"
#include "Components/Filters/FilterProgram.h"
#include "Components/Metrics/SlidingTerm.h"
#include "Components/Models/InitialPose.h"
#include "Components/Registrations/FeatureRules.h"
#include "Components/Registrations/StageVariant.h"
#include "Components/Resamplers/ProjectedWarp.h"
#include "Components/Resamplers/Projector.h"
#include "Components/Resamplers/ResampleProgram.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

constexpr int usualOrder = 3;

void append(opencl::Programs& programs, const opencl::Programs& more) {
  for (const opencl::ProgramSource& program : more) {
    if (std::ranges::count(programs, program) == 0) programs.push_back(program);
  }
}

}  // namespace

Forecast::Forecast(const opencl::DeviceInfo& device, const TransformChain& initial)
    : device_(device), programs_{filterProgram()} {
  for (const TransformChain::Link& link : initial.links)
    orders_.push_back(TransformChain{{link}}.affine() ? 0 : usualOrder);
}

void Forecast::addStage(const StagePlan& plan, const StageInputs& inputs) {
  const Geometry& fixed = inputs.fixed.geometry();
  const auto levels = static_cast<int>(plan.levels.size());
  if (asksForSearch(plan.keys)) append(programs_, {startProgram(fixed.dimension)});
  append(programs_, {Stepper::program()});
  if (!plan.isSeries) addLevels(plan, 0, levels, fixed);
  // The judge of a rival correlates, whatever the stage's metrics are.
  if (plan.rivalLevels > 0) {
    addLevels(StageVariant(plan, inputs, StageVariant::Judge{}).plan(), plan.rivalLevels,
              plan.rivalLevels + 1, fixed);
  }
  const bool hasModes = plan.model->order() == math::ModeBasis;
  orders_.push_back(hasModes ? usualOrder : plan.model->order());
}

void Forecast::addLevels(const StagePlan& plan, int first, int end, const Geometry& fixed) {
  for (int number = first; number < end; ++number) {
    const LevelPlan& level = plan.levels[number];
    int64_t mostSamples = 0;
    for (const TermPlan& term : level.terms) {
      if (term.metric.usesSampler) mostSamples = std::max(mostSamples, plan.samplesAt(number, term, fixed));
    }
    if (plan.model->slidingLabelsFile()) append(programs_, {slidingProgram()});
    if (plan.model->flowAt(number)) append(programs_, {Flow::program(fixed.dimension)});
    for (const TermPlan& term : level.terms) {
      LevelSetup setup;
      setup.geometry.fixedLayout = layoutOf(plan.sizeAt(number, term, fixed));
      setup.geometry.linkCount = static_cast<int>(std::ssize(orders_) - std::ranges::count(orders_, 0));
      setup.geometry.parametrisation = plan.model->parametrisation();
      setup.dimension = fixed.dimension;
      setup.basisOrder = plan.model->order();
      setup.fixedOrder = term.metric.usesSampler ? level.samplers[term.sampler].fixedOrder : 0;
      setup.movingOrder = term.interpolator.order;
      if (!term.metric.isPenalty) setup.derivativeKind = derivativeKindOf(term);
      for (const Side side : {Side::Fixed, Side::Moving}) {
        for (const auto& [position, order] : featuresOf(level, term, side)) setup.features.push_back({order});
      }
      if (needsExpansion(*plan.model, term.metric)) append(programs_, {expansionProgram()});
      if (term.metric.programs)
        append(programs_, term.metric.programs({device_, setup, mostSamples, level.optimizer.triesPoses}));
    }
    append(programs_, level.optimizer.programs);
  }
}

void Forecast::addResult(const WarpSettings& settings, int dimension, int channels) {
  if (isProjection(settings)) return append(programs_, {Projector::program()});
  append(programs_, resamplePrograms(device_, settings, dimension, channels, orders_));
}

}  // namespace warpix
