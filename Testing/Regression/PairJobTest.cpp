#include "Testing/Regression/RegressionTest.h"
#include "warpix/ImageFile.h"
#include "warpix/Registration.h"

namespace warpix::testing {
namespace {

class PairJobs : public RegressionTest, public ::testing::WithParamInterface<BackendKind> {};
WARPIX_ON_BOTH_BACKENDS(PairJobs);

// The benchmark's warm jobs must do all that the program does. Later ones find used buffers.
// Also the report elastix 338: each call starts from the seed.
TEST_P(PairJobs, GiveTheProgramsResultAgainAndAgain) {
  const Settings brief{{"MaximumNumberOfIterations", "20"}, {"WriteResultImage", "true"}};
  const Arguments stages =
      parameters({stage("Affine", mutualInformation) + brief, stage("BSpline", mutualInformation) + brief});
  const Outcome program = ours("elastix", images({.motion = Motion::Smooth}) + stages, on(GetParam()));
  ASSERT_TRUE(succeeded(program));
  const Image written = readImage(program.result(1));

  const Image fixed = readImage(path("fixed.mha")), moving = readImage(path("moving.mha"));
  for (int repeat = 0; repeat < 3; ++repeat) {
    const RegistrationResult result =
        registerImages(fixed, moving, {stages[1], stages[3]}, {.device = on(GetParam()).at("WARPIX_DEVICE")});
    EXPECT_EQ(result.stages.size(), 2U);
    const Image image = result.image.value();
    expectSameGrid(image.geometry(), written.geometry());
    EXPECT_TRUE(voxelsOf(image) == voxelsOf(written));
  }
}

}  // namespace
}  // namespace warpix::testing
