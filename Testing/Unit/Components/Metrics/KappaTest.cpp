#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"

namespace warpix::testing {
namespace {

class Kappa : public OnBothBackends {
 protected:
  // A box of 8 by 6 by 4 voxels with the label, and far from it a small one with label 9.
  static Image labels(const Vector& corner, double label) {
    const auto valueAt = [&](const Vector& index) {
      const Eigen::Array3d within = (index - corner).head<3>();
      if ((within >= 0).all() && (within < Eigen::Array3d(8, 6, 4)).all()) return label;
      return index[0] == 18 && index[1] == 2 && index[2] == 2 ? 9.0 : 0.0;
    };
    return ReferenceImage({.dimension = 3, .size = {22, 16, 12, 1, 1}}, valueAt).toImage();
  }

  static CostFunction::Evaluation evaluate(const std::string& entries, double label,
                                           math::float4 translation = math::splat(0)) {
    TestStage stage(
        backend(),
        "(Metric AdvancedKappaStatistic) (ImageSampler Full) (BSplineInterpolationOrder 0) " + entries,
        {labels({4, 5, 4, 0}, label), labels({6, 4, 5, 0}, label)});
    Parameters parameters = stage.basis.start;
    parameters[math::TranslationNode] = translation;
    stage.level->cost().stepper().setParameters(parameters);
    return stage.evaluate();
  }
};
WARPIX_ON_BOTH_BACKENDS(Kappa);

TEST_P(Kappa, IsTheDiceOverlap) {
  constexpr double common = 6 * 5 * 3, each = 8 * 6 * 4;
  EXPECT_NEAR(evaluate("", 1).row.value(), 1 - common / each, 1e-6);
  EXPECT_NEAR(evaluate("(UseComplement false) (ForegroundValue 3)", 3).row.value(), common / each, 1e-6);
  EXPECT_NEAR(evaluate("(UseForegroundValue false)", 3).row.value(), 1 - (common + 1) / (each + 1), 1e-6);
}

// The value moves in jumps, and the edges' slope is a difference across two voxels.
TEST_P(Kappa, HasTheDifferenceAcrossTwoVoxelsForItsGradient) {
  for (const std::string entries : {"(ForegroundValue 3)", "(ForegroundValue 3) (UseComplement false)"}) {
    const math::float4 gradient = evaluate(entries, 3).scaledGradient[math::TranslationNode];
    for (int axis = 0; axis < 3; ++axis) {
      const double rise = evaluate(entries, 3, math::unitVector(axis)).row.value() -
                          evaluate(entries, 3, -math::unitVector(axis)).row.value();
      EXPECT_GT(std::abs(rise), 0.1);
      EXPECT_NEAR(gradient[axis], rise, 1e-5) << entries;
    }
  }
}

TEST_P(Kappa, IsZeroWithoutAForeground) {
  const IterationRow row = evaluate("", 3).row;
  EXPECT_EQ(row.value(), 0);
  EXPECT_EQ(row.gradientNorm, 0);
}

}  // namespace
}  // namespace warpix::testing
