// The benchmark's everyday workload: two CT scans of a lung, with landmarks.

#include <sstream>

#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

std::vector<Point> readLandmarks(const std::filesystem::path& file) {
  std::istringstream text(readText(file));
  std::string kind;
  size_t count = 0;
  text >> kind >> count;
  std::vector<Point> points(count);
  for (Point& point : points) text >> point[0] >> point[1] >> point[2];
  return points;
}

class Lung : public JudgedTest, public ::testing::WithParamInterface<BackendKind> {};

// The report SimpleElastix 347; bench.py has its time.
TEST_P(Lung, EverydayWorkloadFindsTheLandmarks) {
  const auto shared = (ourProgram("elastix").parent_path() / "../../../shared").lexically_normal();
  if (!std::filesystem::exists(shared)) GTEST_SKIP() << shared << " is absent.";
  const auto lung = shared / "data/lung";
  const Outcome outcome = ours("elastix",
                               {"-f", lung / "fixed.mha", "-m", lung / "moving.mha", "-p",
                                shared / "workloads/affine.txt", "-p", shared / "workloads/bspline.txt"},
                               on(GetParam()));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.console, ::testing::Not(::testing::HasSubstr("WARNING")));
  EXPECT_THAT(outcome.devices(), ::testing::Contains(deviceName(GetParam())));

  const double error =
      meanDistance(readLandmarks(lung / "moving-landmarks.txt"),
                   mapped(outcome.transform(1), readLandmarks(lung / "fixed-landmarks.txt")));
  RecordProperty("error_mm", std::to_string(error));
  EXPECT_LE(error, 1.62);
  expectReproduced(outcome.result(1), outcome.transform(1), lung / "moving.mha");
}

WARPIX_ON_BOTH_BACKENDS(Lung);

}  // namespace
}  // namespace warpix::testing
