// Transforms and the set-up of a stage, against Debian's elastix and transformix.

#include <sstream>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/IO/TextFile.h"
#include "Components/Models/BSplineGrid.h"
#include "Components/Models/Scales.h"
#include "Components/Samplers/SampleGrid.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/RunProgram.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::DoubleNear;
using ::testing::Pointwise;

// The numbers between each `opening` and the next "]".
std::vector<std::vector<double>> listsAfter(const std::string& opening, const std::string& text) {
  std::vector<std::vector<double>> lists;
  for (size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
    at += opening.size();
    std::string list = text.substr(at, text.find(']', at) - at);
    std::ranges::replace(list, ',', ' ');
    std::istringstream numbers(list);
    lists.emplace_back(std::istream_iterator<double>(numbers), std::istream_iterator<double>());
  }
  return lists;
}

class ElastixParity : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!debianProgram("elastix") || !debianProgram("transformix")) GTEST_SKIP() << "elastix is not on PATH";
  }

  void run(const std::string& program, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {debianProgram(program).value(), "-out", folder.path(), "-threads", "1"});
    const ProgramResult result = runProgram(arguments);
    if (result.status != 0) throw std::runtime_error(result.output);
  }

  void expectSamePoints(const fs::path& file, const Geometry& scene) {
    std::vector<Vector> points(100);
    std::string text = fmt::format("point\n{}\n", points.size());
    for (Vector& point : points) {
      point = random.pointIn(scene, 0.2);
      for (int axis = 0; axis < scene.dimension; ++axis) text += fmt::format("{}\n", point[axis]);
    }
    writeTextFile(folder / "points.txt", text);
    run("transformix", {"-tp", file, "-def", folder / "points.txt"});
    auto mapped = listsAfter("OutputPoint = [", readText(folder / "outputpoints.txt"));
    ASSERT_EQ(mapped.size(), points.size());
    const TransformChain chain = readTransformFile(file).chain;
    for (size_t at = 0; at < points.size(); ++at) {
      mapped[at].resize(spaceAxes);
      ASSERT_TRUE(isNear(chain.map(points[at]), Vector(mapped[at].data()), 1e-5)) << readText(file);
    }
  }

  // Values from 100 to 900 that rise along the first axis, or a mask of 1 in a box off the centre.
  Image image(const Geometry& geometry, bool isMask = false) {
    Image result({.geometry = geometry});
    const SampleGrid voxels{.count = geometry.size};
    for (int64_t at = 0; at < voxels.pointCount(); ++at) {
      const Vector place = toVector(voxels.indexOf(at)).cwiseQuotient(toVector(geometry.size));
      const bool isInBox = place.x() > 0.3 && place.maxCoeff() < 0.8;
      result.values<float>()[at] =
          static_cast<float>(isMask ? isInBox : 500 * place.x() + random.uniform(100, 400));
    }
    return result;
  }

  StageInputs scene(int dimension, int size, bool withMasks) {
    const Geometry fixed = random.geometry(dimension, size, size + 6);
    Geometry moving = random.geometry(dimension, size, size + 6);
    const Vector shift = centreOf(fixed) - centreOf(moving) + random.vector(dimension, 2);
    for (int axis = 0; axis < dimension; ++axis) moving.origin[axis] += shift[axis];
    StageInputs inputs{image(fixed), image(moving)};
    if (withMasks) {
      inputs.fixedMask = Mask(image(fixed, true));
      inputs.movingMask = Mask(image(moving, true));
    }
    return inputs;
  }

  // Runs one stage, by default with steps of length zero, and returns its transform.
  StoredTransform runStage(ParameterMap keys, const StageInputs& inputs) const {
    for (const auto& [key, value] :
         std::map<std::string, std::string>{{"Metric", "AdvancedMeanSquares"},
                                            {"Optimizer", "StandardGradientDescent"},
                                            {"ImageSampler", "Grid"},
                                            {"NumberOfResolutions", "1"},
                                            {"MaximumNumberOfIterations", "1"},
                                            {"SP_a", "0"},
                                            {"CheckNumberOfSamples", "false"},
                                            {"ErodeMask", "false"},
                                            {"DefaultOutputPrecision", "10"},
                                            {"WriteResultImage", "false"}}) {
      if (!keys.has(key)) keys.set(key, value);
    }
    writeTextFile(folder / "p.txt", formatParameters(keys));
    std::vector<std::string> arguments{"-p", folder / "p.txt"};
    const auto add = [&](const std::string& flag, const Image& content) {
      arguments.insert(arguments.end(), {"-" + flag, folder / (flag + ".mha")});
      writeImage(content, arguments.back());
    };
    add("f", inputs.fixed);
    add("m", inputs.moving);
    if (inputs.fixedMask) add("fMask", inputs.fixedMask->image());
    if (inputs.movingMask) add("mMask", inputs.movingMask->image());
    if (!inputs.initial.links.empty()) {
      arguments.insert(arguments.end(),
                       {"-t0", writeChain(inputs.initial, inputs.fixed.geometry(), start.path())});
    }
    run("elastix", arguments);
    return readTransformFile(folder / "TransformParameters.0.txt");
  }

  void expectSamePlacement(LinearKind kind, const std::string& entries, StageInputs inputs) const {
    ParameterMap keys = keysOf(entries);
    keys.set("Transform", std::array{"TranslationTransform", "EulerTransform", "SimilarityTransform",
                                     "AffineTransform"}[static_cast<int>(kind)]);
    keys.set("AutomaticScalesEstimation", true);
    SCOPED_TRACE(formatParameters(keys) + (inputs.fixedMask ? "with masks" : ""));
    inputs.combination = combinationOf(keys);
    const StoredTransform theirs = runStage(keys, inputs);
    Log silent;
    const Pose pose = initialPose(kind, keys, inputs, silent);
    const auto used = [&](const Vector& vector) {
      return std::vector(vector.data(), vector.data() + theirs.dimension);
    };
    const auto parameters = theirs.keys.list<double>("TransformParameters");
    EXPECT_THAT(
        used(pose.translation),
        Pointwise(DoubleNear(1e-5), std::vector(parameters.end() - theirs.dimension, parameters.end())));
    if (kind == LinearKind::Translation) return;
    EXPECT_THAT(used(pose.centre),
                Pointwise(DoubleNear(1e-5), theirs.keys.list<double>("CenterOfRotationPoint")));
    const auto scales =
        listsAfter("Scales for transform parameters are: [", readText(folder / "elastix.log")).at(0);
    EXPECT_THAT(parameterScales(kind, keys, inputs, pose),
                Pointwise(DoubleNear(1e-5 * scales.at(0)), scales));
  }

  // elastix takes a real step on the first level and none on the second.
  void expectSameGrids(const std::string& entries, int order, StageInputs inputs) const {
    ParameterMap keys =
        keysOf(entries + R"( (Transform "BSplineTransform") (NumberOfResolutions 2) (SP_a 0.1 0) )"
                         R"((WriteTransformParametersEachResolution "true"))");
    keys.set("BSplineTransformSplineOrder", order);
    SCOPED_TRACE(formatParameters(keys));
    inputs.combination = combinationOf(keys);
    const DisplacementGrid fine = *runStage(keys, inputs).chain.links.back().transform->grid();
    const DisplacementGrid coarse =
        *readTransformFile(folder / "TransformParameters.0.R0.txt").chain.links.back().transform->grid();
    const std::vector<Geometry> grids = bsplineGridsPerLevel(keys, inputs, 2, order);
    ASSERT_EQ(grids.size(), 2);
    for (const auto& [ours, theirs] :
         {std::pair(grids[0], coarse.geometry), std::pair(grids[1], fine.geometry)}) {
      EXPECT_EQ(ours.size, theirs.size);
      EXPECT_THAT(ours.spacing, Pointwise(DoubleNear(1e-6), theirs.spacing));
      EXPECT_THAT(ours.origin, Pointwise(DoubleNear(1e-6), theirs.origin));
    }
    EXPECT_GT(std::ranges::max(fine.values), 1e-3);
    EXPECT_THAT(refineGrid(coarse, fine.geometry).values, Pointwise(DoubleNear(1e-6), fine.values));
  }

  ScratchFolder folder;
  ScratchFolder start;
  RandomTransforms random{7};
};

TEST_F(ElastixParity, RandomChainsMapPointsAlike) {
  for (int trial = 0; trial < 12; ++trial) {
    const Geometry scene = random.geometry(2 + trial % 2);
    expectSamePoints(writeChain(random.chain(scene, 1 + trial / 2), scene, start.path()), scene);
  }
}

TEST_F(ElastixParity, GridIndexShiftsTheNodes) {
  const Geometry scene = random.geometry(2);
  const fs::path path = writeChain({{{random.bspline(scene, 3)}}}, scene, start.path());
  ParameterMap keys = readParameterFile(path);
  keys.set("Transform", "BSplineTransform");
  keys.set("GridIndex", std::vector{1, -1});
  writeTextFile(path, formatParameters(keys));
  expectSamePoints(path, scene);
}

TEST_F(ElastixParity, TheOutermostFileDecidesOnDirectionCosines) {
  const Geometry scene = random.geometry(2);
  const fs::path path =
      writeChain({{{random.field(scene, 1)}, {random.bspline(scene, 3)}}}, scene, start.path());
  ParameterMap keys = readParameterFile(path);
  keys.set("UseDirectionCosines", false);
  writeTextFile(path, formatParameters(keys));
  expectSamePoints(path, readImageInfo(start / "field0.mha").geometry.withoutDirection());
  expectSamePoints(path, scene);
}

TEST_F(ElastixParity, ReadsBinaryParameters) {
  const StageInputs inputs = scene(2, 20, false);
  runStage(
      keysOf(
          R"((Transform "BSplineTransform") (SP_a 0.1) (UseBinaryFormatForTransformationParameters "true"))"),
      inputs);
  expectSamePoints(folder / "TransformParameters.0.txt", inputs.fixed.geometry());
}

std::string automatic(const std::string& method) {
  return fmt::format(
      R"((AutomaticTransformInitialization "true") (AutomaticTransformInitializationMethod "{}"))", method);
}

TEST_F(ElastixParity, AutomaticPosesAndScales) {
  for (const StageInputs& inputs : {scene(2, 160, false), scene(3, 14, true)}) {
    for (const LinearKind kind : {LinearKind::Translation, LinearKind::Euler, LinearKind::Affine}) {
      expectSamePlacement(kind, automatic("GeometricalCenter"), inputs);
      expectSamePlacement(kind, automatic("CenterOfGravity"), inputs);
    }
    expectSamePlacement(LinearKind::Affine, automatic("Origins"), inputs);
    expectSamePlacement(LinearKind::Affine,
                        automatic("CenterOfGravity") + R"( (CenterOfGravityUsesLowerThreshold "true") )" +
                            "(NumberOfSamplesForCenteredTransformInitialization 200)",
                        inputs);
  }
  for (const bool withMasks : {false, true}) {
    expectSamePlacement(LinearKind::Affine, automatic("GeometryTop"), scene(3, 10, withMasks));
  }
}

TEST_F(ElastixParity, GivenCentresAndInitialTransforms) {
  StageInputs inputs = scene(3, 10, false);
  const Geometry& fixed = inputs.fixed.geometry();
  const Vector point = random.pointIn(fixed);
  const std::string centre = fmt::format("(CenterOfRotationPoint {} {} {})", point.x(), point.y(), point.z());
  expectSamePlacement(LinearKind::Affine, "", inputs);
  expectSamePlacement(LinearKind::Affine, automatic("GeometricalCenter") + " " + centre, inputs);
  expectSamePlacement(LinearKind::Euler, "(CenterOfRotation 2 3 4)", inputs);
  inputs.initial = {{{random.affine(fixed)}, {random.bspline(fixed, 3)}}};
  expectSamePlacement(LinearKind::Affine, automatic("GeometricalCenter"), inputs);
  expectSamePlacement(LinearKind::Euler, centre, inputs);
  expectSamePlacement(LinearKind::Euler, R"((HowToCombineTransforms "Add"))", inputs);
}

TEST_F(ElastixParity, BSplineGridsAndTheirRefinement) {
  for (const int dimension : {2, 3}) {
    StageInputs inputs = scene(dimension, 14, false);
    const Geometry& fixed = inputs.fixed.geometry();
    expectSameGrids("(FinalGridSpacingInVoxels 3.5)", 1, inputs);
    inputs.initial.links.push_back({random.affine(fixed)});
    expectSameGrids("(FinalGridSpacingInPhysicalUnits 5 7) (GridSpacingSchedule 1.5 1)", 2, inputs);
    expectSameGrids(R"((HowToCombineTransforms "Add"))", 3, inputs);
    inputs.initial.links.push_back({random.bspline(fixed, 3)});
    expectSameGrids(dimension == 2 ? "(GridSpacingSchedule 3 2 1 1.5)" : "(GridSpacingSchedule 1 1)", 3,
                    inputs);
  }
}

}  // namespace
}  // namespace warpix::testing
