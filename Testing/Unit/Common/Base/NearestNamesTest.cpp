#include "Common/Base/NearestNames.h"

#include <gmock/gmock.h>

namespace warpix {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> nearest(std::string_view name, size_t most = 3) {
  return nearestNames(name,
                      {"AdvancedMattesMutualInformation", "AdvancedMeanSquares", "RecursiveBSplineTransform",
                       "BSplineTransform", "EulerTransform", "Metric", "Grid", "SP_a", "SP_A"},
                      most);
}

TEST(NearestNames, FindsSlipsAndWrongCase) {
  EXPECT_THAT(nearest("advancedmeansqaures"), ElementsAre("AdvancedMeanSquares"));
  EXPECT_THAT(nearest("Metirc"), ElementsAre("Metric"));
  EXPECT_THAT(nearest("BsplineTransfrom", 1), ElementsAre("BSplineTransform"));
}

TEST(NearestNames, FindsPartsOfNames) {
  EXPECT_THAT(nearest("BSpline"), ElementsAre("BSplineTransform", "RecursiveBSplineTransform"));
  EXPECT_THAT(nearest("MutualInfomation"), ElementsAre("AdvancedMattesMutualInformation"));
}

TEST(NearestNames, OffersNothingImplausible) {
  for (const char* name : {"", "a", "Banana", "ShowExactMetricValue"})
    EXPECT_THAT(nearest(name), IsEmpty()) << name;
}

}  // namespace
}  // namespace warpix
