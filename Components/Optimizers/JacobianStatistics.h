#pragma once

// How far a change of the scaled parameters moves points, with J = dT / d parameters. This depends on
// the geometry alone, and is computed on the host.

#include <span>

#include "Components/Models/TransformModel.h"

namespace warpix {

// With C the mean of J'J over the points, and phi(Y) = trace Y + 2 sqrt(2) |Y|.
struct JacobianStatistics {
  double traceC = 0;
  double traceCC = 0;
  double maxJJ = 0;   // of phi(J J')
  double maxJCJ = 0;  // of phi(J C J')
};

// The points are in the basis's frame. Those of a series have their frame's number in lane 3.
JacobianStatistics jacobianStatistics(const Basis& basis, int dimension,
                                      std::span<const math::float4> points);

// |J direction| at each point.
std::vector<double> displacementLengths(const Basis& basis, int dimension,
                                        std::span<const math::float4> points, Parameters direction);

// The mean plus two standard deviations of those.
double largeDisplacement(const Basis& basis, int dimension, std::span<const math::float4> points,
                         const Parameters& scaledDirection);

// The part of jacobianStatistics() that is for B-splines.
JacobianStatistics gridJacobianStatistics(const Basis& basis, int dimension,
                                          std::span<const math::float4> points);

// The parts that are for series.
JacobianStatistics seriesJacobianStatistics(const Basis& basis, int dimension,
                                            std::span<const math::float4> points);
std::vector<double> seriesDisplacementLengths(const Basis& basis, int dimension,
                                              std::span<const math::float4> points,
                                              const Parameters& scaledDirection);

}  // namespace warpix
