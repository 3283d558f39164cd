// Public reports about messages, transforms and files, each named by its tracker and number.

#include <fmt/format.h>

#include "Common/Base/Error.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/IO/Points/PointFile.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Regression/BlobPair.h"
#include "Testing/Regression/SmallJob.h"
#include "Testing/Regression/WarpTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

const Settings shiftStage = stage("Translation", meanSquares);

class FileReports : public RegressionTest {
 protected:
  std::string saved(const Image& image, const std::string& name) const {
    writeImage(image, path(name));
    return path(name);
  }

  Outcome registerBlobs(const std::vector<Settings>& stages, const Arguments& more = {}, double originX = 0,
                        const std::string& output = "ours") const {
    return ours(
        "elastix",
        Arguments{"-f", saved(blob(), "fixed.mha"), "-m", saved(blob(blobShift, originX), "moving.mha")} +
            parameters(stages) + more,
        on(BackendKind::Native), output);
  }

  Outcome transform(const Arguments& arguments) const {
    return execute(Arguments{ourProgram("warpix"), "transform"} + arguments, "transform",
                   on(BackendKind::Native));
  }

  std::string shiftFile(const std::string& name, const Settings& more = {}) const {
    return write(name, parameterText(Settings{{"Transform", "TranslationTransform"},
                                              {"TransformParameters", "2 0 0"},
                                              {"Size", "32 32 32"},
                                              {"ResultImageFormat", "mha"},
                                              {"ResultImagePixelType", "float"}} +
                                     more));
  }

  std::vector<Vector> pointsIn(const std::string& name) const {
    Log silent;
    return readPointFile(path(name), 3, Coordinates::Stated, silent).points;
  }

  static void expectShift(const fs::path& file, double x) {
    const Vector centre(15.5, 15.5, 15.5, 0);
    EXPECT_LT((readTransformFile(file).chain.map(centre) - centre - Vector(x, 0, 0, 0)).norm(), 0.1);
  }

  static void expectRefused(const Outcome& outcome, const ::testing::Matcher<std::string>& message) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.console, message);
    EXPECT_THAT(outcome.fileNames(), ElementsAre("elastix.log"));
  }
};

TEST_F(FileReports, SimpleElastix403TooManySamplesGivesTheOverlapAndTheExtents) {
  expectRefused(
      registerBlobs({shiftStage}, {}, 28),
      AllOf(HasSubstr("Too many samples map outside"), HasSubstr("x -0.5 to 31.5"),
            HasSubstr("x 27.5 to 59.5"), HasSubstr("28 apart"), HasSubstr("overlap was 12.5%"),
            HasSubstr("AutomaticTransformInitialization"), HasSubstr("RequiredRatioOfValidSamples")));
  const Outcome advised =
      registerBlobs({shiftStage + Settings{{"AutomaticTransformInitialization", "true"}}}, {}, 28);
  ASSERT_TRUE(succeeded(advised));
  expectShift(advised.transform(), 28 + blobShift);
}

TEST_F(FileReports, SimpleElastix448ErosionSaysWhereItEmptiedTheMask) {
  const Settings levels = shiftStage + Settings{{"NumberOfResolutions", "4"}};
  const Arguments mask{"-fMask", saved(ballMask(4), "ball.mha")};
  expectRefused(registerBlobs({levels}, mask),
                AllOf(HasSubstr("erosion"), HasSubstr("fixed mask at resolution 0"),
                      HasSubstr(R"((ErodeMask "false"))")));
  const Outcome advised = registerBlobs({levels + Settings{{"ErodeMask", "false"}}}, mask);
  ASSERT_TRUE(succeeded(advised));
  expectShift(advised.transform(), blobShift);
}

// elastix 73 is CompatibleCommand.WarnsOfWhatItIgnores.

TEST_F(FileReports, SimpleElastix266BendingOfOrderOneIsRefusedBeforeAnyStage) {
  const Settings spline = stage("BSpline", mutualInformation) + withBendingPenalty(mutualInformation, 1) +
                          Settings{{"BSplineTransformSplineOrder", "1"}};
  expectRefused(
      registerBlobs({shiftStage, spline}),
      AllOf(HasSubstr("(BSplineTransformSplineOrder 1)"), HasSubstr("Metric TransformBendingEnergyPenalty")));
}

TEST_F(FileReports, ITKElastix225TheExceptionCarriesTheCause) {
  Log off;
  const RegistrationJob job = pairJobOn(BackendKind::Native, blob(), blob(blobShift, 28), {shiftStage});
  EXPECT_THAT([&] { runWithinLog(job, off); },
              ::testing::ThrowsMessage<Error>(AllOf(HasSubstr("Too many samples"), HasSubstr("28 apart"))));
}

TEST_F(FileReports, Elastix500TheInverseIsDirectAndReportsItsRoundTrip) {
  RandomTransforms random(3);
  const Geometry scene = random.geometry(3);
  const TransformChain chain{{{random.affine(scene)}, {random.bspline(scene, 3)}}};
  std::vector<Vector> fixed(100), moving;
  for (Vector& point : fixed) moving.push_back(chain.map(point = random.pointIn(scene, -0.35)));
  Log silent;
  writePointFile({3}, moving, {.output = path("moving.txt")}, silent);
  const Outcome outcome = transform({writeChain(chain, scene, path("")), "--inverse", "--points",
                                     path("moving.txt"), "-o", path("fixed.txt")});
  ASSERT_TRUE(succeeded(outcome));
  const std::vector<Vector> found = pointsIn("fixed.txt");
  double miss = 0;
  for (size_t at = 0; at < fixed.size(); ++at) {
    EXPECT_LT((found.at(at) - fixed[at]).norm(), 1e-4);
    miss = std::max(miss, (chain.map(found[at]) - moving[at]).norm());
  }
  const std::string lead = "round trip ends at most ";
  ASSERT_THAT(outcome.console, HasSubstr(lead));
  EXPECT_NEAR(std::stod(outcome.console.substr(outcome.console.find(lead) + lead.size())), miss,
              0.1 * miss + 1e-11);
}

TEST_F(FileReports, ITKElastix135PointsGoBothWaysByTheNamesOfTheirSpaces) {
  const Arguments job{shiftFile("t.txt"), "--points", write("p.txt", "point 1 10 11 12"), "-o",
                      path("mapped.txt")};
  EXPECT_THAT(transform(job).console, HasSubstr("from the fixed to the moving image"));
  EXPECT_THAT(pointsIn("mapped.txt"), ElementsAre(Vector(12, 11, 12, 0)));
  EXPECT_THAT(transform(job + Arguments{"--inverse"}).console,
              HasSubstr("from the moving to the fixed image"));
  EXPECT_THAT(pointsIn("mapped.txt"), ElementsAre(Vector(8, 11, 12, 0)));
}

TEST_F(FileReports, Elastix62ColourGoesThroughInOneCall) {
  const ImageInfo info{{.dimension = 2, .size = {2, 2, 1, 1, 1}}, PixelType::UInt8, 3, true};
  const std::string image =
      saved(imageOf(info, std::vector{1, 2, 3, 11, 12, 13, 21, 22, 23, 31, 32, 33}), "rgb.png");
  const Settings quarterTurn{
      {"Transform", "EulerTransform"},      {"TransformParameters", "1.5707963267948966 0 0"},
      {"CenterOfRotationPoint", "0.5 0.5"}, {"Size", "2 2"},
      {"ResultImageFormat", "png"},         {"ResultImagePixelType", "uint8"}};
  const Outcome outcome =
      ours("transformix", {"-tp", write("t.txt", parameterText(quarterTurn)), "-in", image},
           on(BackendKind::Native));
  ASSERT_TRUE(succeeded(outcome));
  const Image result = readImage(outcome.folder / "result.png");
  EXPECT_TRUE(result.info().isColour);
  EXPECT_THAT(voxelsOf(result), ElementsAre(11, 12, 13, 31, 32, 33, 1, 2, 3, 21, 22, 23));
}

TEST_F(FileReports, Elastix672ResultsTakeTheNamesThatTheyAreGiven) {
  const std::string first = saved(blob(2), "first.mha"), second = saved(blob(3), "second.mha");
  for (const auto& [name, image] : {std::pair{"t1", first}, {"t2", second}}) {
    ASSERT_TRUE(
        succeeded(ours("transformix", {"-tp", shiftFile("t.txt", {{"ResultImageName", name}}), "-in", image},
                       on(BackendKind::Native))));
  }
  ASSERT_TRUE(succeeded(transform({path("t.txt"), "--image", first, "-o", path("ours/mine.mha")})));
  // Only the last two columns, where the blob is below 3, come from outside.
  for (const auto& [name, shift] : {std::pair{"t1.mha", 0}, {"t2.mha", 1}, {"mine.mha", 0}})
    EXPECT_TRUE(agree(voxelsOf(readImage(path("ours/") + name)), voxelsOf(blob(shift)), 3)) << name;
}

TEST_F(FileReports, SimpleElastix492AnItkFileWithACentreIsAnInitialTransform) {
  // Half a turn about (30, 15.5) takes the blob's centre to x = 44.5, and the shift on to 47.5.
  const std::string initial =
      write("start.tfm",
            "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
            "Parameters: -1 0 0 0 -1 0 0 0 1 3 0 0\nFixedParameters: 30 15.5 7\n");
  const Outcome outcome = registerBlobs({shiftStage}, {"-t0", initial}, 31);
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(readParameterFile(outcome.transform()).list<double>("TransformParameters"),
              Pointwise(DoubleNear(0.1), {1, 0, 0}));
  expectShift(outcome.transform(), 31 + blobShift);
}

// SlicerElastix 33 is test_a_registration_and_its_exports in Interop/test_itk_files.py, which ITK judges.

TEST_F(FileReports, Elastix531TheProgramsStartAloneInAnEmptyEnvironment) {
  for (const char* name : {"elastix", "transformix", "warpix"}) {
    fs::copy_file(ourProgram(name), path(name));
    EXPECT_EQ(runProgram({"/usr/bin/env", "-i", path(name), "--version"}).status, 0) << name;
  }
  const ProgramResult result = runProgram({"/usr/bin/env", "-i", path("warpix"), "register",
                                           saved(blob(), "fixed.nii"), saved(blob(blobShift), "moving.nii"),
                                           "-p", parameters({shiftStage})[1], "-o", path("out")});
  ASSERT_EQ(result.status, 0) << result.output;
  expectShift(path("out/TransformParameters.0.txt"), blobShift);
}

using OddPaths = FileReports;

TEST_F(OddPaths, AResultFolderMayHaveAnyNameAndMove) {
  for (const std::string name : {"a (copy) [2]", "Zoë’s “日本” – 1", "say \"a\" & 'b'"}) {
    const Outcome outcome = registerBlobs({shiftStage, shiftStage}, {}, 0, name);
    ASSERT_TRUE(succeeded(outcome));
    expectShift(outcome.transform(1), blobShift);
    fs::rename(outcome.folder, path("moved " + name));
    expectShift(path("moved " + name + "/TransformParameters.1.txt"), blobShift);
  }
}

TEST_F(OddPaths, AnInitialTransformThatNoFileCanNameIsRefusedBeforeTheWork) {
  const Outcome outcome = registerBlobs({shiftStage}, {"-t0", shiftFile("the \"start\".txt")});
  expectRefused(outcome, HasSubstr("quotation mark"));
  EXPECT_THAT(outcome.log, ::testing::Not(HasSubstr("Resolution: 0")));
}

// Each run has 2 GB of address space and two seconds of the processor.
class Limits : public FileReports {
 protected:
  void expectRefusedAtOnce(const std::string& program, const Arguments& arguments,
                           const std::string& words) const {
    fs::create_directory(path("out"));
    const Outcome outcome =
        execute(Arguments{"/bin/sh", "-c", R"(ulimit -v 2000000; ulimit -t 2; exec "$0" "$@")",
                          ourProgram(program), "-threads", "2", "-out", path("out")} +
                    arguments,
                "out", on(BackendKind::Native));
    EXPECT_EQ(outcome.status, 1) << words;
    EXPECT_THAT(outcome.console, HasSubstr(words));
    EXPECT_THAT(outcome.fileNames(), ElementsAre(program + ".log"));
    fs::remove_all(outcome.folder);
  }
};

TEST_F(Limits, AbsurdSettingsAreRefusedByTheirKey) {
  const Arguments pair{"-f", saved(blob(), "fixed.mha"), "-m", path("fixed.mha")};
  const Settings spline = stage("BSpline", mutualInformation);
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"NumberOfSpatialSamples", "1000000000"},
           {"ImageSampler0NumberOfSpatialSamples", "100 1e12"},
           {"NumberOfHistogramBins", "100000"},
           {"FinalGridSpacingInPhysicalUnits", "0.001"},
           {"FinalGridSpacingInPhysicalUnits", "0.12"},  // only for the memory that is free
           {"FinalGridSpacingInPhysicalUnits", "1e300"},
           {"NumberOfResolutions", "1000"},
           {"NumberOfResolutions", "16"},
           {"ImagePyramidSchedule", "90000 1 1 1 1 1"},
           {"MaximumNumberOfIterations", "2000000000"},
           {"MaximumNumberOfIterations", "9000000"},
           {"NumberOfGradientMeasurements", "2000000000"},
           {"MaximumNumberOfSamplingAttempts", "2000000000"},
           {"SP_A", "1e300"},
           {"MaximumStepLength", "Infinity"},
           {"FixedLimitRangeRatio", "NaN"}}) {
    expectRefusedAtOnce("elastix", pair + parameters({shiftStage, spline + Settings{{key, value}}}),
                        "(" + key + " ");
  }
}

TEST_F(Limits, AbsurdTransformFilesAreRefusedByTheirKey) {
  const Arguments image{"-in", saved(blob(), "moving.mha")};
  std::string landmarks;
  for (int value = 0; value < 60000; ++value) landmarks += fmt::format("{} ", value);
  for (const auto& [settings, key] : std::vector<std::pair<Settings, std::string>>{
           {{{"Size", "100000 100000 100000"}}, "Size"},
           {{{"Size", "1e9 1e9 1e9"}}, "Size"},
           {{{"Size", "1000 1000 1000"}, {"ResultImageFormat", "nii.gz"}}, "Size"},
           {{{"Transform", "SplineKernelTransform"},
             {"SplineKernelType", "ThinPlateSpline"},
             {"FixedImageLandmarks", landmarks},
             {"TransformParameters", landmarks}},
            "FixedImageLandmarks"}}) {
    expectRefusedAtOnce("transformix", image + Arguments{"-tp", shiftFile("t.txt", settings)},
                        "(" + key + " ");
  }
}

TEST_F(Limits, HugeTextFilesAreRefusedUnread) {
  const std::string huge = write("huge.txt", std::string(100000, ' '));
  for (const auto& [size, words] :
       {std::pair<uintmax_t, const char*>{1'000'000'000, "huge.txt is too large to read"},
        {9'000'000'000, "huge.txt is larger than the limit of 8 GB"}}) {
    fs::resize_file(huge, size);  // takes no room on the disk
    expectRefusedAtOnce("transformix", {"-tp", huge, "-def", "all"}, words);
    expectRefusedAtOnce("transformix", {"-tp", shiftFile("t.txt"), "-def", huge}, words);
  }
  fs::remove(huge);
}

}  // namespace
}  // namespace warpix::testing
