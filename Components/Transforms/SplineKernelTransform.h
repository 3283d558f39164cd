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

  // U(y) = even r^power I + outer r^(power - 2) y y^T, times ln r if the power is 2.
  int power() const { return type == ThinPlateR2LogR ? 2 : type == Volume || type == ElasticBody ? 3 : 1; }
  double even() const { return isElastic() ? (type == ElasticBody ? 12 : 8) * (1 - poissonRatio) - 1 : 1; }
  double outer() const { return type == ElasticBody ? -3 : isElastic() ? -1 : 0; }

  // Only the elastic kernels couple the axes. The others have one small system for all of them.
  bool isElastic() const { return type >= ElasticBody; }
  int blockIn(int dimension) const { return isElastic() ? dimension : 1; }
};

// The matrix from the landmarks' displacements to the weights w_i, three columns of B, and b. Each of these
// vectors has kernel.blockIn() rows or columns.
Eigen::MatrixXd splineResponse(const SplineKernel& kernel, const std::vector<Vector>& landmarks,
                               int dimension);

// T(x) = x + sum of U(x - p_i) w_i + B x + b, which takes each landmark p_i to its target. The sum cancels
// too much for float, so the back ends resample by samples of it: see SampledChain.h.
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
