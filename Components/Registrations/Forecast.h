#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// The programs that a job will ask its device for, in that order. Each component names its own. One too many
// or too few costs only time, and a series gets few.
class Forecast {
 public:
  Forecast(const opencl::DeviceInfo& device, const TransformChain& initial);

  // Reads no pixels.
  void addStage(const StagePlan& plan, const StageInputs& inputs);
  // Of the stages so far.
  void addResult(const WarpSettings& settings, int dimension, int channels);

  const opencl::Programs& programs() const { return programs_; }

 private:
  void addLevels(const StagePlan& plan, int first, int end, const Geometry& fixed);

  const opencl::DeviceInfo& device_;
  std::vector<int> orders_;  // of the chain's transforms so far
  opencl::Programs programs_;
};

}  // namespace warpix
