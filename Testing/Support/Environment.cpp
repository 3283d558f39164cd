#include "Testing/Support/Environment.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <future>
#include <vector>

#include "Testing/Support/RunProgram.h"

namespace warpix::testing {
namespace {

void assign(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

}  // namespace

ScopedEnvironment::~ScopedEnvironment() {
  for (const auto& [name, value] : before_) assign(name, value);
}

void ScopedEnvironment::set(const std::string& name, const std::optional<std::string>& value) {
  const char* old = std::getenv(name.c_str());
  before_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
  assign(name, value);
}

bool isInFreshProcess(const std::map<std::string, std::string>& environment, int processes) {
  constexpr const char* marker = "WARPIX_TEST_IS_CHILD";
  if (std::getenv(marker) != nullptr) return true;
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  const std::vector<std::string> command{
      std::filesystem::read_symlink("/proc/self/exe"), "--gtest_color=no",
      std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name()};
  auto variables = environment;
  variables.insert({{marker, "1"}, {"GTEST_TOTAL_SHARDS", "1"}, {"GTEST_SHARD_INDEX", "0"}});
  std::vector<std::future<ProgramResult>> runs(processes);
  for (auto& run : runs) run = std::async(std::launch::async, [&] { return runProgram(command, variables); });
  for (auto& run : runs) {
    const ProgramResult result = run.get();
    EXPECT_EQ(result.status, 0) << result.output;
    EXPECT_THAT(result.output, ::testing::HasSubstr("[  PASSED  ] 1 test."));
  }
  return false;
}

}  // namespace warpix::testing
