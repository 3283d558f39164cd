#include "Components/Registrations/PairJob.h"

#include "Common/IO/ImageFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Testing/Regression/RegressionTest.h"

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

  const PairJob job{readImage(path("fixed.mha")),
                    readImage(path("moving.mha")),
                    {readParameterFile(stages[1]), readParameterFile(stages[3])},
                    on(GetParam()).at("WARPIX_DEVICE")};
  for (int repeat = 0; repeat < 3; ++repeat) {
    Log log;
    const PairOutcome outcome = registerPair(job, log);
    EXPECT_EQ(outcome.chain.links.size(), 2U);
    const Image image = outcome.image.value();
    expectSameGrid(image.geometry(), written.geometry());
    EXPECT_TRUE(voxelsOf(image) == voxelsOf(written));
  }
}

}  // namespace
}  // namespace warpix::testing
