// Debian's elastix lacks the two affine forms. The expected points are those of itk-elastix 0.25.4.

#include "Common/IO/TextFile.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

Vector mappedBy(const std::string& entries, int dimension) {
  const ScratchFolder folder;
  writeTextFile(folder / "t.txt", oneEntryPerLine(entries));
  return readTransformFile(folder / "t.txt", {dimension})
      .chain.map({10, -20, dimension == 3 ? 30.0 : 0.0, 0});
}

TEST(AppliedFiles, AffineFormsMapAsInElastix) {
  EXPECT_TRUE(isNear(mappedBy("(Transform AffineDTITransform) (TransformParameters 0.3 0.1 -0.2 1.1 0.8 4 5) "
                              "(CenterOfRotationPoint 1 2)",
                              2),
                     {6.800997, -14.052510, 0, 0}, 2e-6));
  EXPECT_TRUE(isNear(mappedBy("(Transform AffineDTITransform) (CenterOfRotationPoint 1 2 3) "
                              "(TransformParameters 0.3 -0.4 0.5 0.1 -0.2 0.15 1.1 0.8 1.2 4 5 6)",
                              3),
                     {18.350712, -7.432648, 41.377191, 0}, 2e-6));
  EXPECT_TRUE(isNear(mappedBy("(Transform AffineLogTransform) (TransformParameters 0.5 -3 2.5 -0.25 4 5) "
                              "(CenterOfRotationPoint 1 2)",
                              2),
                     {7.772719, 35.012684, 0, 0}, 2e-6));
}

TEST(AppliedFiles, LandmarksMayShareAPlane) {
  EXPECT_TRUE(isNear(mappedBy("(Transform SplineKernelTransform) (SplineKernelType ThinPlateSpline) "
                              "(FixedImageLandmarks 0 0 30 20 0 30 0 -30 30 25 -25 30) "
                              "(TransformParameters 1 0 30 20 2 30 0 -30 33 24 -25 30)",
                              3),
                     {9.858947, -19.768417, 31.231583, 0}, 2e-6));
}

TEST(AppliedFiles, AreRefusedWithTheCause) {
  const std::string kernel = "(Transform SplineKernelTransform) (TransformParameters 1 2 3) ";
  for (const auto& [entries, problem] : std::vector<std::pair<std::string, std::string>>{
           {kernel + "(FixedImageLandmarks 1 2 3)", "SplineKernelType) is missing"},
           {kernel + "(FixedImageLandmarks 1 2 3) (SplineKernelType Thin)", "is not a kernel"},
           {kernel + "(FixedImageLandmarks 1 2)", "3 coordinates for each landmark"},
           {kernel + "(FixedImageLandmarks 1 2 3 4 5 6)", "a spline through 2 landmarks needs 6"},
           {"(Transform AffineDTITransform) (TransformParameters 1 2 3)",
            "a 3-D AffineDTITransform needs 12"},
           {"(Transform AffineLogTransform) (TransformParameters 900 0 0 0 0 0 0 0 0 0 0 0)", "overflows"}}) {
    EXPECT_THAT(errorOf([text = entries] { mappedBy(text, 3); }), HasSubstr(problem));
  }
}

}  // namespace
}  // namespace warpix::testing
