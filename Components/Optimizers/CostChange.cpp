#include "Components/Optimizers/CostChange.h"

#include <algorithm>
#include <cmath>

namespace warpix {
namespace {

CostChange::State stateOf(const IterationRow& row, math::TermResult IterationRow::Term::*which) {
  const math::TermResult& first = row.terms.front().*which;
  CostChange::State state{0, static_cast<double>(first.valid) / std::max<double>(first.drawn, 1)};
  for (const IterationRow::Term& term : row.terms) state.value += term.weight * (term.*which).value;
  return state;
}

// A slot has room for two results of each term.
CostChange measureOnce(CostFunction& cost, const Parameters& start, const Parameters& end, int sampleSet) {
  Stepper& stepper = cost.stepper();
  const auto evaluate = [&](int firstResult) {
    for (const CostTerm& own : cost.terms())
      own.term->evaluate(own.sampler->set(UINT64_MAX - sampleSet), firstResult++, Term::Wanted::Value);
  };
  stepper.setParameters(end);
  evaluate(stepper.resultIndex(0, 0));
  start.empty() ? stepper.backend().zero(stepper.buffersOf(0).parameters) : stepper.setParameters(start);
  evaluate(stepper.exactResultIndex(0, 0));
  const IterationRow row = stepper.readRows(0, 1).front();
  return {stateOf(row, &IterationRow::Term::exact), stateOf(row, &IterationRow::Term::result)};
}

}  // namespace

CostChange measureCostChange(CostFunction& cost, const Parameters& start, const Parameters& end) {
  CostChange first = measureOnce(cost, start, end, 0);
  if (!(first.end.value > first.start.value)) return first;

  // Only a suspicion is worth more samples.
  const bool isRandom = std::ranges::any_of(
      cost.terms(), [](const CostTerm& term) { return term.sampler->settings().isRandom(); });
  const int sets = isRandom ? 16 : 1;
  CostChange mean;
  double meanSquare = 0;
  for (int set = 1; set <= sets; ++set) {
    const CostChange own = isRandom ? measureOnce(cost, start, end, set) : first;
    for (const auto state : {&CostChange::start, &CostChange::end}) {
      (mean.*state).value += (own.*state).value / sets;
      (mean.*state).overlap += (own.*state).overlap / sets;
    }
    meanSquare += std::pow(own.end.value - own.start.value, 2) / sets;
  }
  const double rise = mean.end.value - mean.start.value;
  const double standardError = std::sqrt(std::max(meanSquare - rise * rise, 0.0) / sets);
  mean.hasRisen = rise > 4 * standardError && rise > 0.01 * std::abs(mean.start.value);
  return mean;
}

}  // namespace warpix
