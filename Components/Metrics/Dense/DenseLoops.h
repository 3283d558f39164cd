#pragma once

// The steps of a dense metric, which DenseTerm.cpp puts in order, on each back end.

#include "Components/Filters/Planes.h"
#include "Components/Metrics/Dense/DenseMath.h"
#include "Components/Metrics/Dense/GatherMath.h"
#include "Components/Metrics/Term.h"

namespace warpix {

// Runs a pass over the voxels from planes.at to `end`, and returns its sums.
using NativePass = math::float4 (*)(const math::DenseSettings&, math::DensePlanes planes, int64_t end,
                                    int dimension, int pass);

struct DenseFormulas {
  const char* header;  // for a device
  NativePass native;
};

struct DenseState {
  DenseFormulas formulas;
  LevelSetup setup;
  TermBuffers buffers;
  math::DenseSettings settings{};
  Buffer images{};
  Planes known{}, work{};
  int64_t partialCount = 0;  // of the last pass with sums
  Buffer partials{};
};

// On a device these only enqueue their work.
class DenseLoops {
 public:
  enum class Fixed { IsLoaded, ToBeLoaded };

  virtual ~DenseLoops() = default;

  virtual void warp(Fixed fixed) = 0;
  virtual void run(int pass) = 0;
  virtual void gather(const math::Gathering& plan) = 0;
  // A `unit` of 0 stands for that which the scattering has left in the result.
  virtual void finish(int resultIndex, float unit) = 0;
};

// Each refers to the state, and gives it its partial sums.
std::unique_ptr<DenseLoops> makeNativeDenseLoops(Backend& backend, DenseState& state);
std::unique_ptr<DenseLoops> makeDeviceDenseLoops(Backend& backend, DenseState& state);

void warpNatively(const DenseState& state, DenseLoops::Fixed fixed);

}  // namespace warpix
