#pragma once

// The steps of a dense metric, which DenseTerm.cpp puts in order, on each back end.

#include <optional>

#include "Common/Compute/Pack.h"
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
  std::optional<math::Gathering> gathering{};  // if the nodes lie along the voxels' axes
  float gatheredUnit = 1;
  Buffer images{};
  Planes known{}, work{};
  int64_t partialCount = 0;  // of the last pass with sums
  Buffer partials{};

  bool isLinear() const { return setup.basisOrder == math::LinearBasis && setup.geometry.linkCount == 0; }
};

// On a device these only enqueue their work.
class DenseLoops {
 public:
  enum class Fixed { IsLoaded, ToBeLoaded };

  virtual ~DenseLoops() = default;

  virtual void warp(Fixed fixed) = 0;
  virtual void run(int pass) = 0;
  // For a narrow correlation, in place of the passes and filters from StartKnown to FinishKnown, and from
  // StartWork to Compare or, for a gradient, to FindForce.
  virtual void findKnown() = 0;
  virtual void correlate(Term::Wanted wanted) = 0;

  // These add the gradient and finish: for the state's gathering, and if it isLinear().
  virtual void gather(int resultIndex) = 0;
  virtual void gatherLinearly(int resultIndex) = 0;
  // A `unit` of 0 stands for that which the scattering has left in the result.
  virtual void finish(int resultIndex, float unit) = 0;
};

// Each refers to the state, and gives it its partial sums.
std::unique_ptr<DenseLoops> makeNativeDenseLoops(Backend& backend, DenseState& state);
std::unique_ptr<DenseLoops> makeDeviceDenseLoops(Backend& backend, DenseState& state);
opencl::ProgramSource denseProgram(const DenseFormulas& formulas, const LevelSetup& setup, bool isNarrow);

template <int width>
WX_INLINE math::float4 totalOf(const pack::Points<width>& points) {
  math::float4 total{};
  pack::scatter(points, [&](int /*lane*/, math::float4 point) { total += point; });
  return total;
}

void warpNatively(const DenseState& state);
void findKnownNatively(const DenseState& state);
// Leaves a partial sum for each band of rows.
void correlateNatively(const DenseState& state, Term::Wanted wanted);
int64_t bandCountOf(math::int4 size);

}  // namespace warpix
