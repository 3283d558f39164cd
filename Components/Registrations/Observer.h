#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "Components/Optimizers/Descent.h"
#include "Components/Quality/Verdict.h"
#include "Components/Registrations/StagePlan.h"
#include "warpix/RunRecord.h"

namespace warpix {

class ImageStores;

// A stage at work. Between batches of iterations that its plan asks to be written, and after each level,
// plan.model holds its transform so far.
struct RunningStage {
  const StagePlan& plan;
  int number, count;
  const StageInputs& inputs;
  const Image& givenMoving;  // in one channel, but with its gaps and outliers
  Devices& devices;
  const StageRecord& record;  // so far
  const ImageStores& images;

  int level() const { return static_cast<int>(record.levels.size()) - 1; }
};

// Hears of a registration's messages and steps, on its thread. Throwing cancels it. If a device gives up, a
// stage's levels begin again.
class Observer : public Log {
 public:
  using Log::Log;

  // The progress that it hears from now on, from 0 to 1, is of this further share of the job.
  void beginPart(double share) { partStart_ = std::exchange(partEnd_, std::min(partEnd_ + share, 1.0)); }
  // It passes on that of the job, which never falls.
  void progress(std::string_view label, double share) final {
    reached_ = std::max(reached_, std::lerp(partStart_, partEnd_, share));
    Log::progress(label, reached_);
  }

  virtual void planned(std::span<const StagePlan> /*plans*/) {}  // before any pixel is fetched
  virtual void stageBegins(const RunningStage& /*stage*/) {}
  virtual void levelBegins(const RunningStage& /*stage*/) {}
  // Only if the level's plan asks for its pyramids to be written.
  virtual void pyramidMade(const RunningStage& /*stage*/, Side /*side*/, int /*position*/,
                           const Image& /*image*/) {}
  virtual void iterated(const RunningStage& /*stage*/, const Descent::Progress& /*batch*/,
                        double /*seconds*/) {}
  virtual void levelEnds(const RunningStage& /*stage*/, const math::StepRule& /*rule*/) {}
  virtual void stageEnds(const RunningStage& /*stage*/,
                         const std::shared_ptr<const TransformBase>& /*transform*/,
                         const StageVerdict& /*verdict*/) {}

 private:
  double partStart_ = 0, partEnd_ = 0, reached_ = 0;
};

}  // namespace warpix
