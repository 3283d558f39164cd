#pragma once

// The totals of patches' fits, on the host.

#include <span>

#include "Common/Compute/Pack.h"
#include "Common/Image/Space.h"
#include "Components/Starts/StartMath.h"

namespace warpix {

// The totals of StartMath.h over all patches, or over one run: a column for each term of a fit.
using PatchTotals = Eigen::Matrix<double, math::LeverProducts, math::FitTerms>;
using TotalsOfRun = Eigen::Matrix<float, math::LeverProducts, math::FitTerms>;

constexpr int mostPatchPoints = 64;

// From the corner, x fastest.
inline std::vector<math::int4> pointsOfPatch(math::int4 size) {
  std::vector<math::int4> points(int64_t{size[0]} * size[1] * size[2]);
  for (int64_t i = 0; i < std::ssize(points); ++i) points[i] = math::voxelAt(size, i);
  return points;
}

// Over each `count` runs in turn.
inline std::vector<PatchTotals> totalsOf(std::span<const TotalsOfRun> runs, size_t count) {
  std::vector<PatchTotals> totals(runs.size() / count, PatchTotals::Zero());
  for (size_t run = 0; run < runs.size(); ++run) totals[run / count] += runs[run].cast<double>();
  return totals;
}

inline double meanOf(const PatchTotals& totals, int term, int64_t patchCount) {
  return totals(math::pairNumber(3, 3), term) / static_cast<double>(patchCount);
}

// The native twin of totalRun() in PatchRuns.cl.
template <int width>
struct RunLanes {
  pack::Floats<width> lanes[math::RunTotals]{};

  void add(const pack::Floats<width>* fit, const pack::Floats<width>* levers) {
    for (int term = 0; term < math::FitTerms; ++term) {
      WX_UNROLL
      for (int i = 0; i < math::LeverProducts; ++i)
        lanes[term * math::LeverProducts + i] += fit[term] * levers[i];
    }
  }

  void total(float* totals) const {
    for (const pack::Floats<width>& own : lanes) {
      math::float4 quad{};
      for (int i = 0; i < width / 4; ++i) quad += pack::quadOf<width>(own, i);
      *totals++ = math::sumOfLanes(quad, 4);
    }
  }
};

// The unknowns are the columns of a change's matrix, which multiplies the lever, and then its translation.
struct PatchEquations {
  Eigen::Matrix<double, 12, 12> matrix;
  Eigen::Vector<double, 12> force;

  explicit PatchEquations(const PatchTotals& totals) {
    for (int i = 0; i < 12; ++i) {
      force[i] = totals(math::pairNumber(i / 3, 3), math::FitForce + i % 3);
      for (int j = 0; j < 12; ++j)
        matrix(i, j) =
            totals(math::pairNumber(i / 3, j / 3), math::FitStiffness + math::pairNumber(i % 3, j % 3));
    }
  }
};

}  // namespace warpix
