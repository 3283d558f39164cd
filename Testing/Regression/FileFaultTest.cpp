// Whatever ends a run, and whenever: files are whole, and earlier results and inputs are as they were.

#include <sys/stat.h>

#include <csignal>
#include <functional>

#include "Common/IO/ImageFile.h"
#include "Testing/Faults/Injection.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// By name. Logs grow while a run lasts, so they are left out.
using Contents = std::map<std::string, std::string>;

Contents contentsOf(const fs::path& folder) {
  Contents contents;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() != ".log")
      contents[file.filename()] = fs::is_regular_file(file) ? readText(file) : "no file";
  }
  return contents;
}

const Settings brief{{"MaximumNumberOfIterations", "5"},
                     {"NumberOfResolutions", "1"},
                     {"NumberOfSpatialSamples", "200"},
                     {"WriteIterationInfo", "false"},  // it holds times
                     {"ResultImageFormat", "mhd"}};

class FileFaults : public RegressionTest {
 protected:
  // Two versions of a run that write different bytes under the same names.
  using Command = std::function<Arguments(int version)>;

  Arguments elastix(int version, const std::string& output = "out", size_t stageCount = 2) const {
    const Settings own = brief + Settings{{"RandomSeed", std::to_string(version)}};
    std::vector stages{stage("Translation", meanSquares) + own, stage("Affine", meanSquares) + own};
    stages.resize(stageCount);
    fs::create_directory(path(output));
    return Arguments{ourProgram("elastix"), "-out", path(output)} + images({.motion = Motion::Affine}) +
           parameters(stages, fmt::format("seed{}-", version));
  }

  std::string transform(int version) const {
    const std::string folder = fmt::format("registered{}", version);
    if (!fs::exists(path(folder))) {
      EXPECT_TRUE(succeeded(run(elastix(version, folder))));
    }
    return path(folder + "/TransformParameters.1.txt");
  }

  Outcome run(const Arguments& command, const Environment& environment = {}) const {
    return execute(command, "out", on(BackendKind::Native) + environment);
  }

  Outcome applyChain() const {
    fs::create_directory(path("applied"));
    return execute({ourProgram("transformix"), "-tp", path("out/TransformParameters.1.txt"), "-def",
                    write("points.txt", "point 1 0 0"), "-out", path("applied")},
                   "applied");
  }

  // Lets version 2 of the command meet the fault at each call in turn, in a folder that holds version 1's
  // results. `check` gets what the folder holds then.
  void sweep(const Command& commandOf, Fault fault, const std::function<void(const Contents&)>& check = {}) {
    const Arguments command = commandOf(2);
    const auto resultOf = [&](const Arguments& own) {
      restore({});
      EXPECT_TRUE(succeeded(run(own)));
      return contentsOf(path("out"));
    };
    earlier_ = resultOf(commandOf(1));
    later_ = resultOf(command);
    ASSERT_TRUE(earlier_ != later_);
    for (fault.first = 1; !HasFailure(); ++fault.first) {
      restore(earlier_);
      const Outcome outcome = run(command, withFault(fault));
      if (!showsInjection(outcome.console)) break;
      SCOPED_TRACE(fmt::format("Call {}, signal {}: {}", fault.first, fault.signal, outcome.console));
      Contents left = contentsOf(path("out"));
      if (fault.signal == SIGKILL)
        std::erase_if(left, [](const auto& file) { return file.first.starts_with(".warpix-"); });
      expectSoundEnd(fault, outcome, left);
      if (check) check(left);
    }
    EXPECT_GT(fault.first, 3);
  }

  void expectSoundEnd(const Fault& fault, const Outcome& outcome, const Contents& left) const {
    if (fault.signal == 0) {
      EXPECT_EQ(outcome.status, 1);
      EXPECT_THAT(outcome.console, AllOf(HasSubstr(path("out")), HasSubstr("No space left on device")));
    } else if (outcome.status != 0 || left != later_) {  // on a busy machine a run can outpace its signal
      EXPECT_EQ(outcome.status, 128 + fault.signal);
    }
    for (const auto& [name, bytes] : left) {
      ASSERT_TRUE(earlier_.contains(name)) << name;
      EXPECT_TRUE(bytes == earlier_.at(name) || bytes == later_.at(name)) << name;
    }
    // Only SIGKILL can strike while a header makes way for its pixels.
    for (const auto& [name, bytes] : earlier_)
      EXPECT_TRUE(left.contains(name) || (fault.signal == SIGKILL && name.ends_with(".mhd"))) << name;
  }

  void restore(const Contents& contents) const {
    fs::remove_all(path("out"));
    fs::create_directory(path("out"));
    for (const auto& [name, bytes] : contents) write("out/" + name, bytes);
  }

  void expectRefusal(const Arguments& command, const std::string& words) const {
    const Contents before = contentsOf(path("out"));
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 1) << ::testing::PrintToString(command);
    EXPECT_THAT(outcome.console, AllOf(HasSubstr(words), Not(HasSubstr("Running elastix"))));
    EXPECT_TRUE(contentsOf(path("out")) == before);
  }

  const Command registration_ = [this](int version) { return elastix(version); };
  const Fault fullDisk_{.calls = "file.write", .status = ENOSPC, .persists = true};
  Contents earlier_, later_;
};

TEST_F(FileFaults, AFullDiskLeavesTheEarlierRegistrationAsItWas) {
  sweep(registration_, fullDisk_, [&](const Contents& left) { EXPECT_TRUE(left == earlier_); });
}

TEST_F(FileFaults, AnInterruptLeavesOneWholeRegistrationAndNoDraft) {
  sweep(registration_, {.calls = "file", .signal = SIGTERM},
        [&](const Contents& left) { EXPECT_TRUE(left == earlier_ || left == later_); });
}

TEST_F(FileFaults, AKillLeavesWholeFilesAndNoChainOfTwoRunsUnnoticed) {
  int mixedChains = 0;
  sweep(registration_, {.calls = "file", .signal = SIGKILL}, [&](const Contents& left) {
    const auto isNew = [&](const std::string& name) { return left.at(name) == later_.at(name); };
    const bool isMixed = isNew("TransformParameters.0.txt") != isNew("TransformParameters.1.txt");
    mixedChains += isMixed ? 1 : 0;
    EXPECT_EQ(applyChain().console.find("may mix two runs") != std::string::npos, isMixed);
  });
  EXPECT_GT(mixedChains, 0);
}

TEST_F(FileFaults, TheOtherCommandsLoseNothingEither) {
  const std::string points = write("points.txt", "point 2 0 0 3 4");
  const auto warpix = [&](const std::string& verb, const Arguments& rest,
                          const std::string& name) -> Command {
    return [=, this](int version) {
      return Arguments{ourProgram("warpix"), verb, transform(version), "-o", path("out/" + name)} + rest;
    };
  };
  const std::vector<std::pair<Command, int>> runs{
      {[&](int version) -> Arguments {
         return {ourProgram("transformix"),
                 "-tp",
                 transform(version),
                 "-in",
                 path("moving.mha"),
                 "-def",
                 points,
                 "-out",
                 path("out")};
       },
       SIGTERM},
      {warpix("transform", {"--image", path("moving.mha")}, "warped.nrrd"), SIGUSR1},
      {warpix("transform", {"--points", points}, "mapped.txt"), SIGKILL},
      {warpix("export", {}, "field.nii.gz"), SIGALRM},
      {warpix("export", {}, "chain.tfm"), SIGKILL}};
  for (const auto& [command, signal] : runs) {
    sweep(command, fullDisk_);
    sweep(command, {.calls = "file", .signal = signal});
  }
}

TEST_F(FileFaults, CtrlCAndAClosedTerminalEndARunUnlessTheyAreIgnored) {
  for (const int signal : {SIGINT, SIGHUP}) {
    for (const auto disposition : {SIG_DFL, SIG_IGN}) {
      restore({});
      const auto before = std::signal(signal, disposition);
      const Outcome outcome =
          run(elastix(1), withFault({.calls = "file.write.pwrite", .first = 1, .signal = signal}));
      std::signal(signal, before);
      EXPECT_EQ(outcome.status, disposition == SIG_IGN ? 0 : 128 + signal);
      EXPECT_THAT(outcome.fileNames(), ::testing::Each(Not(HasSubstr(".warpix"))));
    }
  }
}

TEST_F(FileFaults, AStageThatIsDoneSurvivesInAFreshFolder) {
  const Outcome outcome = run(elastix(1), withFault({.calls = "file.rename", .first = 4, .signal = SIGKILL}));
  EXPECT_TRUE(fs::exists(outcome.transform(0)));
  EXPECT_EQ(readImage(path("out/result.0.mhd")).geometry().size, Phantom().fixed().geometry().size);
  EXPECT_FALSE(fs::exists(outcome.transform(1)));
}

TEST_F(FileFaults, ALaterStageOfAnEarlierRunIsPointedOut) {
  ASSERT_TRUE(succeeded(run(elastix(1))));
  EXPECT_THAT(applyChain().console, Not(HasSubstr("WARNING")));
  EXPECT_THAT(run(elastix(2, "out", 1)).console,
              HasSubstr("TransformParameters.1.txt is from an earlier run"));
  EXPECT_THAT(applyChain().console, HasSubstr("may mix two runs"));
}

TEST_F(FileFaults, NoCommandOverwritesAnInput) {
  const Arguments job = elastix(1);
  ASSERT_TRUE(succeeded(run(job)));
  const std::string words = "would overwrite the input", image = path("out/result.1.mhd");
  const auto replacing = [&](const std::string& flag, const std::string& value) {
    Arguments changed = job;
    *(std::ranges::find(changed, flag) + 1) = value;
    return changed;
  };
  fs::create_symlink(path("out/result.1.mhd"), path("out/link.mhd"));
  fs::create_directory_symlink(path("out"), path("elsewhere"));
  fs::copy_file(image, path("out/renamed.mhd"));  // its pixels are still in result.1.raw
  fs::copy_file(path("out/TransformParameters.1.txt"), path("outer.txt"));

  for (const std::string& input :
       {image, path("out/link.mhd"), path("elsewhere/result.1.mhd"), path("out/renamed.mhd")})
    expectRefusal(replacing("-m", input), words);
  expectRefusal(job + Arguments{"-fMask", image}, words);
  expectRefusal(job + Arguments{"-t0", path("out/TransformParameters.0.txt")}, words);
  expectRefusal(job + Arguments{"-t0", path("outer.txt")}, words);
  expectRefusal({ourProgram("warpix"), "register", path("fixed.mha"), path("moving.mha"), "--preset", "rigid",
                 "--initial", path("outer.txt"), "-o", path("elsewhere")},
                words);

  const std::string settings = parameterText(
      stage("Translation", meanSquares) + brief +
      Settings{{"WriteIterationInfo", "true"}, {"WriteTransformParametersEachIteration", "true"}});
  for (const char* name :
       {"IterationInfo.0.R0.txt", "TransformParameters.0.R0.It0000003.txt", "elastix.log"}) {
    const std::string file = write(std::string("out/") + name, settings);
    expectRefusal(replacing("-p", file), words);
    EXPECT_EQ(readText(file), settings);
  }

  const Arguments transformix{ourProgram("transformix"), "-tp", path("outer.txt"), "-out", path("out")};
  ASSERT_TRUE(succeeded(run(transformix + Arguments{"-in", image})));
  expectRefusal(transformix + Arguments{"-in", path("out/result.mhd")}, words);
  expectRefusal(transformix + Arguments{"-def", write("out/outputpoints.txt", "point 1 0 0")}, words);
  expectRefusal(
      {ourProgram("warpix"), "export", path("outer.txt"), "-o", path("out/TransformParameters.0.txt")},
      words);
}

TEST_F(FileFaults, APlaceThatCannotBeWrittenIsRefusedBeforeTheWork) {
  const Fault readOnly{.calls = "file.write", .first = 1, .status = EROFS, .persists = true};
  const Arguments warp{ourProgram("warpix"), "transform", transform(1), "--image", path("moving.mha"), "-o"};
  for (const Arguments& command : {elastix(1), warp + Arguments{path("out/new/warped.mha")}}) {
    const Outcome outcome = run(command, withFault(readOnly));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.console, AllOf(HasSubstr("Read-only file system"), Not(HasSubstr("Running"))));
  }
  fs::create_directory(path("out/result.1.mhd"));
  expectRefusal(elastix(1), "result.1.mhd is a folder");
  ASSERT_EQ(mkfifo(path("out/pipe.mha").c_str(), 0600), 0);
  expectRefusal(warp + Arguments{path("out/pipe.mha")}, "pipe.mha is no regular file");
}

}  // namespace
}  // namespace warpix::testing
