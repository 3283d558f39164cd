#include "Components/Optimizers/CostFunction.h"

#include <algorithm>

namespace warpix {
namespace {

uint64_t setNumberOf(uint64_t redraws, uint64_t iteration) { return redraws << 32 | iteration; }

}  // namespace

UnusableMetric::UnusableMetric(const IterationRow& row)
    : std::runtime_error("A metric could not be evaluated.") {
  const auto culprit =
      std::ranges::find(row.terms, 0, [](const IterationRow::Term& term) { return term.result.isUsable; });
  if (culprit != row.terms.end()) result_ = culprit->result;
}

CostFunction::Evaluation CostFunction::evaluate(
    const std::function<math::SampleSet(const Sampler&)>& samplesOf) {
  for (int i = 0; i < std::ssize(terms_); ++i) {
    terms_[i].term->evaluate(samplesOf(*terms_[i].sampler), stepper_.resultIndex(0, i),
                             Term::Wanted::ValueAndGradient);
  }
  stepper_.step(math::StepRule{}, 0, -1);  // with a gain of zero
  IterationRow row = stepper_.readRows(0, 1).front();
  if (row.state.isStopped != 0) throw UnusableMetric(row);
  return {std::move(row), stepper_.lastScaledGradient()};
}

int CostFunction::mostPoses() const {
  constexpr int64_t mostNodes = 1 << 18;
  return static_cast<int>(std::clamp<int64_t>(mostNodes / stepper_.nodeCount(), 1, Stepper::slotCount - 1));
}

std::vector<IterationRow> CostFunction::evaluatePoses(std::span<const math::float4> nodes,
                                                      uint64_t setNumber) {
  Backend& backend = stepper_.backend();
  const auto count = static_cast<int>(std::ssize(nodes) / stepper_.nodeCount());
  if (!poses_) poses_ = backend.allocate(mostPoses() * stepper_.nodeCount() * sizeof(math::float4));
  backend.write(poses_, std::as_bytes(nodes));
  std::vector<std::pair<int, math::SampleSet>> singly;
  for (int i = 0; i < std::ssize(terms_); ++i) {
    const math::SampleSet set = terms_[i].sampler->set(setNumber);
    const Poses poses{nodes, poses_, count, stepper_.resultIndex(0, i), stepper_.resultIndex(1, 0)};
    if (!terms_[i].term->evaluateTogether(set, poses)) singly.emplace_back(i, set);
  }
  for (int pose = 0; pose < count && !singly.empty(); ++pose) {
    stepper_.takeParameters(poses_, pose);
    for (const auto& [i, set] : singly)
      terms_[i].term->evaluate(set, stepper_.resultIndex(pose, i), Term::Wanted::Value);
  }
  return stepper_.readValues(count);
}

void CostFunction::enqueueIteration(const Schedule& schedule, int iteration, int slot, int lastSlot) {
  const uint64_t setNumber = setNumberOf(redraws_, schedule.drawsNewSamples ? iteration : 0);
  for (int i = 0; i < std::ssize(terms_); ++i) {
    terms_[i].term->evaluate(terms_[i].sampler->set(setNumber), stepper_.resultIndex(slot, i),
                             Term::Wanted::ValueAndGradient);
  }
  stepper_.step(schedule.rule, slot, lastSlot);
  if (schedule.afterStep) schedule.afterStep(iteration, slot, lastSlot);
  stepper_.applyStep();
  enqueueExactValues(iteration, slot);
}

bool CostFunction::enqueueExactValues(int iteration, int slot) {
  bool isAnyDue = false;
  for (int i = 0; i < std::ssize(terms_); ++i) {
    const CostTerm& own = terms_[i];
    if (own.exactSamples && iteration % own.exactInterval == 0) {
      own.term->evaluate(*own.exactSamples, stepper_.exactResultIndex(slot, i), Term::Wanted::Value);
      isAnyDue = true;
    }
  }
  return isAnyDue;
}

void CostFunction::measureExactly(IterationRow& row) {
  if (!enqueueExactValues(row.state.iteration, 0)) return;
  const IterationRow measured = stepper_.readRows(0, 1).front();
  for (size_t i = 0; i < terms_.size(); ++i) row.terms[i].exact = measured.terms[i].exact;
}

std::vector<IterationRow> CostFunction::iterate(const Schedule& schedule, int count) {
  for (;;) {
    // The slot of the last good iteration must survive the batch, in case its first one is redone.
    const int firstSlot = (lastSlot_ + 1) % Stepper::slotCount;
    const int batch =
        std::min({redrawsInARow_ > 0 ? 1 : count, Stepper::slotCount - firstSlot, Stepper::slotCount - 1});
    for (const CostTerm& own : terms_) {
      if (schedule.drawsNewSamples)
        own.term->foresee(batch,
                          [&](int i) { return own.sampler->set(setNumberOf(redraws_, iteration_ + i)); });
    }
    opencl::Queue* queue = stepper_.backend().queue();
    const auto enqueueBatch = [&] {
      for (int i = 0; i < batch; ++i) {
        enqueueIteration(schedule, iteration_ + i, firstSlot + i, i == 0 ? lastSlot_ : firstSlot + i - 1);
        if (watcher_ && queue == nullptr) watcher_(iteration_ + i + 1);
      }
    };
    queue != nullptr ? queue->shareLaunches(enqueueBatch) : enqueueBatch();
    std::vector<IterationRow> rows = stepper_.readRows(firstSlot, batch);
    const auto stopped =
        std::ranges::find_if(rows, [](const IterationRow& row) { return row.state.isStopped != 0; });
    const auto done = static_cast<int>(stopped - rows.begin());
    if (done > 0) {
      iteration_ += done;
      lastSlot_ = firstSlot + done - 1;
      redrawsInARow_ = 0;
    }
    if (done < batch) {
      if (++redrawsInARow_ > schedule.samplingAttempts) throw UnusableMetric(*stopped);
      ++redraws_;
      rows.resize(done);
    }
    if (done > 0) return rows;
  }
}

}  // namespace warpix
