// The command lines of elastix and transformix, as their callers use and misuse them.

#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class CompatibleCommand : public RegressionTest {
 protected:
  Arguments quickStage(const Settings& changes = {}) const {
    return parameters(
        {stage("Translation", meanSquares) + Settings{{"MaximumNumberOfIterations", "5"}} + changes});
  }
  Arguments job(const Settings& changes = {}) const { return images({}) + quickStage(changes); }

  Outcome elastix(const Arguments& arguments) const {
    return ours("elastix", arguments, on(BackendKind::Native));
  }
  Outcome bare(const std::string& program, const Arguments& arguments) const {
    return execute(Arguments{ourProgram(program)} + arguments, "bare");
  }
  // The script sees elastix's command line as "$@".
  Outcome inShell(const std::string& script, const Arguments& arguments) const {
    std::filesystem::create_directory(path("ours"));
    return execute(
        Arguments{"bash", "-c", script, "bash", ourProgram("elastix"), "-out", path("ours")} + arguments,
        "ours", on(BackendKind::Native));
  }

  static void expectRefused(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_THAT(outcome.console, AllOf(HasSubstr(cause), EndsWith("\nErrors occurred!\n")));
    EXPECT_THAT(outcome.log, AllOf(HasSubstr(cause), HasSubstr("Errors occurred")));
    EXPECT_THAT(outcome.fileNames(), ElementsAre("elastix.log"));
  }
};

TEST_F(CompatibleCommand, AnswersLoneArguments) {
  for (const std::string program : {"elastix", "transformix"}) {
    const auto answer = [&](const Arguments& arguments) {
      const Outcome outcome = bare(program, arguments);
      EXPECT_EQ(outcome.status, 0);
      return outcome.console;
    };
    const std::string version = program + " version: 5.3.1\n";
    EXPECT_EQ(answer({"--version"}), version);
    EXPECT_THAT(answer({"--extended-version"}),
                AllOf(StartsWith(version), HasSubstr("warpix " WARPIX_VERSION)));
    for (const char* flag : {"--help", "-help", "-h"}) {
      EXPECT_THAT(answer({flag}), AllOf(StartsWith(version), HasSubstr("warpix"), HasSubstr("-out DIR")));
    }
    EXPECT_THAT(answer({}), StartsWith("Use \"" + program + " --help\" for information about "));
    EXPECT_EQ(answer({"-x"}), answer({}));
  }
}

TEST_F(CompatibleCommand, ExitsWith255WithoutARequiredFlag) {
  const auto expectMissing = [](const Outcome& outcome, const std::string& flag) {
    EXPECT_EQ(outcome.status, 255);
    EXPECT_EQ(outcome.console, "ERROR: No CommandLine option \"" + flag + "\" given!\n");
  };
  expectMissing(elastix({"-f", "a.mha", "-m", "b.mha"}), "-p");
  expectMissing(ours("transformix", {"-in", "a.mha"}, {}), "-tp");
  expectMissing(ours("transformix", {"-tp", "a.txt"}, {}),
                R"(-in" or "-def" or "-ipp" or "-jac" or "-jacmat)");
}

TEST_F(CompatibleCommand, ExitsWith254WithoutAnOutputFolder) {
  EXPECT_EQ(bare("elastix", job()).status, 254);
  EXPECT_EQ(bare("transformix", {"-in", "a.mha", "-tp", "a.txt"}).status, 254);
  for (const std::string& folder : {path("absent"), path("fixed.mha")}) {
    const Outcome outcome = bare("elastix", job() + Arguments{"-out", folder});
    EXPECT_EQ(outcome.status, 254);
    EXPECT_THAT(outcome.console, HasSubstr(folder));
  }
}

TEST_F(CompatibleCommand, NamesAnInputThatCannotBeRead) {
  const std::string absent = path("absent.mha");
  expectRefused(elastix(Arguments{"-f", absent} + job()), absent);
  expectRefused(elastix(job() + Arguments{"-mMask", absent}), absent);
  expectRefused(elastix(job() + Arguments{"-p", path("absent.txt")}), path("absent.txt"));
  expectRefused(elastix(job() + Arguments{"-t0", path("absent.txt")}), path("absent.txt"));
  expectRefused(elastix(quickStage() + Arguments{"-f", path("fixed.mha")}), "No moving image is given");

  const Outcome outcome =
      ours("transformix", {"-in", path("moving.mha"), "-tp", path("absent.txt")}, {}, "applied");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.console, AllOf(HasSubstr(path("absent.txt")), EndsWith("\nErrors occurred\n")));
}

TEST_F(CompatibleCommand, NamesABadParameter) {
  expectRefused(elastix(job({{"Transform", "AfineTransform"}})), "AffineTransform");
  expectRefused(elastix(job({{"NumberOfResolutions", "0"}})), "NumberOfResolutions");
  expectRefused(elastix(images({}) + Arguments{"-p", write("open.txt", "// fine\n(Transform\n")}),
                "open.txt:2");
}

TEST_F(CompatibleCommand, RefusesImagesThatDoNotOverlap) {
  const Outcome outcome = elastix(images({.gap = 500}) + quickStage());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.console, HasSubstr("Too many samples map outside"));
  EXPECT_FALSE(std::filesystem::exists(outcome.transform()));
  EXPECT_FALSE(std::filesystem::exists(outcome.result()));
}

TEST_F(CompatibleCommand, RefusesBadValues) {
  for (const std::string count : {"two", "-1", "2.5", "99999999999"}) {
    expectRefused(elastix(job() + Arguments{"-threads", count}), "-threads " + count);
  }
  const Outcome outcome = elastix(job() + Arguments{"-loglevel", "loud"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.console, HasSubstr("off, error, warning or info"));
}

TEST_F(CompatibleCommand, SaysWhichNumberedFlagsItLeavesOut) {
  const Outcome outcome =
      elastix(job() + Arguments{"-f1", path("fixed.mha"), "-m12", "absent.mha", "-fMask1", "absent.mha"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.console, HasSubstr("only 1 of the 2 fixed images"));
  EXPECT_THAT(outcome.console, HasSubstr(R"("-m12" is ignored, as there is no "-m1")"));
  EXPECT_THAT(outcome.console, HasSubstr(R"("-fMask1" is ignored, as there is no "-fMask0")"));
}

TEST_F(CompatibleCommand, TakesNumberZeroAsAnAlias) {
  const Arguments plain = images({.masked = true});
  Arguments numbered = plain;
  for (size_t flag = 0; flag < numbered.size(); flag += 2) numbered[flag] += "0";
  const Outcome first = ours("elastix", plain + quickStage(), on(BackendKind::Native), "plain");
  const Outcome second = elastix(numbered + quickStage() + Arguments{"-priority", "idle"});
  ASSERT_TRUE(succeeded(second));
  EXPECT_THAT(second.console, Not(HasSubstr("WARNING")));
  EXPECT_EQ(readText(first.transform()), readText(second.transform()));
}

// "-fmask" is the report elastix 73.
TEST_F(CompatibleCommand, WarnsOfWhatItIgnores) {
  const Outcome outcome = elastix(job({{"NumberOfResolution", "2"}}) +
                                  Arguments{"-fmask", "mask.mha", "-m", "other.mha", "-mMask"});
  ASSERT_TRUE(succeeded(outcome));
  for (const std::string& text : {outcome.console, outcome.log}) {
    EXPECT_THAT(text, HasSubstr(R"(Did you mean "-fMask"?)"));
    EXPECT_THAT(text, HasSubstr(R"("other.mha" ignored)"));
    EXPECT_THAT(text, HasSubstr(R"("-mMask", has no value)"));
  }
  EXPECT_THAT(outcome.console, HasSubstr("NumberOfResolutions"));
}

TEST_F(CompatibleCommand, ObeysTheLogLevel) {
  const Arguments noisy = job() + Arguments{"-fmask", "mask.mha", "-loglevel"};
  const Outcome warnings = elastix(noisy + Arguments{"warning"});
  EXPECT_THAT(warnings.console, AllOf(StartsWith("WARNING"), Not(HasSubstr("Total time"))));
  for (const char* level : {"error", "off"}) {
    const Outcome outcome = elastix(noisy + Arguments{level});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.console + outcome.log, "");
  }
}

TEST_F(CompatibleCommand, WritesErrorsToStandardOutput) {
  expectRefused(inShell(R"("$@" 2> /dev/null)", job() + Arguments{"-t0", path("absent.txt")}), "absent.txt");
}

TEST_F(CompatibleCommand, OutlivesAClosedPipe) {
  // The pipe's reader has ended before elastix starts.
  const Outcome outcome = inShell(R"(exec > >(true); wait $!; exec "$@")", job());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(std::filesystem::exists(outcome.result()));
}

TEST_F(CompatibleCommand, KeepsItsLogWholeWithoutStandardOutput) {
  const Outcome outcome = inShell(R"(exec "$@" >&-)", job());
  ASSERT_TRUE(succeeded(outcome));
  const size_t last = outcome.log.rfind("Total time elapsed");
  EXPECT_NE(last, std::string::npos);
  EXPECT_EQ(outcome.log.find("Total time elapsed"), last);
}

TEST_F(CompatibleCommand, ExitsWith1WhenTheResultCannotBeWritten) {
  // The result takes 14 KiB, and the other files much less.
  const Outcome outcome = inShell(R"(ulimit -f 10; exec "$@")", job());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.console, HasSubstr("result.0.mha"));
  EXPECT_FALSE(std::filesystem::exists(outcome.result()));
}

}  // namespace
}  // namespace warpix::testing
