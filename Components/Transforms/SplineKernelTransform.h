#pragma once

#include <array>
#include <string_view>

#include "Components/Transforms/TransformChain.h"

namespace warpix {

// The function U of a spline through landmarks (Davis et al. 1997), for y at distance r from one.
struct SplineKernel {
  enum Type {
    ThinPlateR2LogR,        // r^2 ln r, the only one in 2-D
    ThinPlate,              // r
    Volume,                 // r^3
    ElasticBody,            // (12 (1 - nu) - 1) r^3 - 3 r y y^T
    ElasticBodyReciprocal,  // (8 (1 - nu) - 1) r - y y^T / r
  };
  static constexpr std::array<std::string_view, 5> names{"ThinPlateR2LogRSpline", "ThinPlateSpline",
                                                         "VolumeSpline", "ElasticBodySpline",
                                                         "ElasticBodyReciprocalSpline"};

  Type type = ThinPlate;
  double poissonRatio = 0.3;
  double relaxation = 0;  // 0: the spline meets its landmarks exactly
};

// T(x) = x + sum of U(x - p_i) w_i + B x + b, which takes each landmark p_i to its target. The sum cancels
// too much for float, so the back ends only ever see samples of it: see SampledChain.h.
class SplineKernelTransform : public TransformBase {
 public:
  SplineKernelTransform(int dimension, const SplineKernel& kernel, std::vector<Vector> landmarks,
                        std::vector<Vector> targets);

  Vector map(const Vector& point) const override;
  Matrix spatialJacobian(const Vector& point) const override;
  std::vector<double> parameters() const override;
  void writeKeys(ParameterMap& keys) const override;

 private:
  void solve();

  int dimension_;
  SplineKernel kernel_;
  std::vector<Vector> landmarks_, targets_, weights_;
  AffineMap affine_;  // x + B x + b
};

// The number of links up to the last spline kernel; 0 if there is none.
size_t lengthThroughLastKernel(const TransformChain& chain);

}  // namespace warpix
