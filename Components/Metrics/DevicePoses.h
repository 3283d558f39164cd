#pragma once

#include "Components/Metrics/Poses.cl.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

// Enqueues the kernels of Poses.cl: two launches for any number of poses.
class DevicePoses {
 public:
  // More samples fill a device pose by pose.
  static bool serves(const SampledMetric& metric, const TermOutline& term);
  static opencl::ProgramSource program(const SampledMetric& metric, const LevelSetup& setup);

  DevicePoses(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
              const TermBuffers& buffers, const Buffer& constants);

  void evaluate(const math::SampleSet& set, const Poses& poses);

 private:
  void reserve(int poses, int64_t groups);

  Backend& backend_;
  int cells_, tableLength_;
  kernels::MeasurePoses measure_;
  kernels::FinishPoses finish_;
  Buffer counts_, partials_, tables_;
};

}  // namespace warpix
