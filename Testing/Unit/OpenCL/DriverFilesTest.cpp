#include <gmock/gmock.h>

#include "Common/IO/TextFile.h"
#include "Testing/Support/RunProgram.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class DriverFiles : public ::testing::Test {
 protected:
  DriverFiles() {
    writeTextFile(folder_ / "gone.icd", "libgone.so\n");
    writeTextFile(folder_ / "loads.icd", "libm.so.6\n");
    writeTextFile(folder_ / "lost.icd", "liblost.so");
    writeTextFile(folder_ / "notes.txt", "libnotes.so\n");
  }

  static ProgramResult devices(const std::string& vendors, std::vector<std::string> words = {}) {
    words.insert(words.begin(), {ourProgram("warpix"), "devices"});
    return runProgram(words,
                      {{"OCL_ICD_VENDORS", vendors}, {"OCL_ICD_FILENAMES", ""}, {"WARPIX_DEVICE", ""}});
  }

  ScratchFolder folder_;
};

TEST_F(DriverFiles, ThoseThatDoNotLoadAreNamedWithTheCause) {
  const ProgramResult all = devices(folder_.path());
  EXPECT_EQ(all.status, 0);
  EXPECT_THAT(all.output, AllOf(HasSubstr("gone.icd cannot be loaded:\n    libgone.so: "),
                                HasSubstr("lost.icd cannot be loaded"), Not(HasSubstr("loads.icd")),
                                Not(HasSubstr("notes"))));
  EXPECT_THAT(devices(folder_ / "gone.icd").output,
              AllOf(HasSubstr("libgone.so"), Not(HasSubstr("lost.icd"))));
  EXPECT_THAT(devices("libother.so").output, HasSubstr("libother.so cannot be loaded"));
}

// Testing/Drivers/intel runs the trials.
TEST_F(DriverFiles, TheSelfTestNeedsADevice) {
  const ProgramResult without = devices(folder_.path(), {"--test"});
  EXPECT_EQ(without.status, 1);
  EXPECT_THAT(without.output,
              AllOf(HasSubstr("no device to test"), HasSubstr("libgone.so"), HasSubstr("PoCL")));
  const ProgramResult native = devices(folder_.path(), {"--test", "--device", "native"});
  EXPECT_EQ(native.status, 1);
  EXPECT_THAT(native.output, HasSubstr("--device native names none"));
}

}  // namespace
}  // namespace warpix::testing
