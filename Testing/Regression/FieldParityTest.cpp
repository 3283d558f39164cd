// transformix's deformation field and Jacobians on seeded random scenes, at every voxel.

#include "Common/IO/ImageFile.h"
#include "Components/Transforms/GridTransforms.h"
#include "Testing/Regression/WarpTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

struct Case {
  std::string name;
  int dimension = 3;
  std::string links;
  bool onDevice = false;
  Settings settings{};
};

const std::vector<Case> cases{
    {"Linear2D", 2, "E+AT"},
    {"Linear3D", 3, "A+E"},
    {"Cubic2D", 2, "3"},
    {"Cubic3D", 3, "A3"},
    {"EveryOrder2D", 2, "E1+2A3", true},
    {"EveryOrder3D", 3, "T3+A2+1", true},
    {"Fields2D", 2, "AL+N"},
    {"Fields3D", 3, "N+3EL", true},
    {"NoDirections2D", 2, "A3", false, {{"UseDirectionCosines", "false"}}},
    {"NoDirections3D", 3, "E3L", false, {{"UseDirectionCosines", "false"}}},
};

// On a turned grid, the original's RecursiveBSplineTransform has Jacobians that contradict its own field.
TransformChain withPlainSplines(TransformChain chain) {
  for (auto& link : chain.links) {
    if (const auto* spline = dynamic_cast<const BSplineTransform*>(link.transform.get()))
      link.transform = std::make_shared<BSplineTransform>("BSplineTransform", *spline->grid());
  }
  return chain;
}

class FieldParity : public WarpTest, public ::testing::WithParamInterface<OnBackend<Case>> {};

TEST_P(FieldParity, EveryVoxelIsTheOriginals) {
  const auto& [test, backend] = GetParam();
  RandomTransforms random(200 + test.dimension + 10 * test.links.size());
  Scene scene = randomScene(random, test.dimension, test.links);
  scene.chain = withPlainSplines(scene.chain);
  if (test.settings.contains("UseDirectionCosines"))
    scene.grid.origin = centredOn(scene.grid.withoutDirection(), centreOf(scene.grid)).origin;

  Arguments flags{"-tp", transformFile(scene, test.settings), "-def", "all"};
  std::vector<std::string> names{"deformationField.mha"};
  // The original has no Jacobians for fields.
  if (test.links.find_first_of("NL") == std::string::npos) {
    flags = flags + Arguments{"-jac", "all", "-jacmat", "all"};
    names.insert(names.end(), {"spatialJacobian.mha", "fullSpatialJacobian.mha"});
  }
  const Outcome expected = original("transformix", flags, "original");
  const Outcome outcome = ours("transformix", flags, on(backend));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.devices(), ::testing::Contains(deviceName(backend)));
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    expectSameImage(readImage(outcome.folder / name), readImage(expected.folder / name), 1e-3);
  }
}

INSTANTIATE_TEST_SUITE_P(, FieldParity, ::testing::ValuesIn(OnBackend<Case>::of(cases)),
                         OnBackend<Case>::nameOf);

using NiftiFields = WarpTest;

// Other tools read these files without ITK, and rely on the axes, the intent code and the order of the
// planes.
TEST_F(NiftiFields, AreLaidOutAsTheOriginals) {
  constexpr size_t sizesAt = 40, spacingAt = 76, pixelsAt = 352;
  const auto valuesOf = [](const std::string& file) {
    const auto* first = reinterpret_cast<const float*>(file.data() + pixelsAt);
    const size_t count = (file.size() - pixelsAt) / sizeof(float);
    return std::vector<double>(first, first + count);
  };
  RandomTransforms random(210);
  for (const int dimension : {2, 3}) {
    const std::string file =
        transformFile(randomScene(random, dimension, "A3"), {{"ResultImageFormat", "nii"}});
    const Arguments flags{"-tp", file, "-def", "all"};
    const Outcome outcome = ours("transformix", flags, on(BackendKind::Native));
    ASSERT_TRUE(succeeded(outcome));
    const auto our = outcome.folder / "deformationField.nii";
    const auto their = original("transformix", flags, "original").folder / "deformationField.nii";
    EXPECT_EQ(readText(our).substr(sizesAt, spacingAt - sizesAt),
              readText(their).substr(sizesAt, spacingAt - sizesAt));
    EXPECT_TRUE(agree(valuesOf(readText(our)), valuesOf(readText(their)), 1e-3));
    expectSameGrid(readImageInfo(our).geometry, readImageInfo(their).geometry);
  }
}

}  // namespace
}  // namespace warpix::testing
