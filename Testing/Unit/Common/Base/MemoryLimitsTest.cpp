#include "Common/Base/MemoryLimits.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <fstream>

#include "Common/Base/ControlGroups.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

TEST(MemorySize, ReadsBinaryUnits) {
  EXPECT_EQ(parseMemorySize("4096"), 4096U);
  EXPECT_EQ(parseMemorySize("2k"), 2048U);
  EXPECT_EQ(parseMemorySize("12M"), 12U << 20);
  EXPECT_EQ(parseMemorySize("1.5G"), size_t{3} << 29);
  EXPECT_EQ(parseMemorySize("1T"), size_t{1} << 40);
}

TEST(MemorySize, RefusesAnythingElse) {
  for (const char* text : {"", "M", "0", "-4G", "4X", "4GG", "1,5G", "nan", "inf", "1e3", "99999999999T"}) {
    EXPECT_EQ(parseMemorySize(text), std::nullopt) << text;
  }
}

class HostMemoryLimit : public ::testing::Test {
 protected:
  HostMemoryLimit() { put("proc/meminfo", "MemTotal: 900 kB\nMemAvailable:   100 kB\n"); }

  void put(const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  ScratchFolder root;
};

TEST_F(HostMemoryLimit, IsWhatTheMachineHasFree) { EXPECT_EQ(availableHostMemory(root.path()), 102400U); }

TEST_F(HostMemoryLimit, InstalledIsTheMachinesOrItsControlGroups) {
  EXPECT_EQ(installedHostMemory(root.path()), 921600U);
  put("proc/self/cgroup", "0::/job\n");
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  put("sys/fs/cgroup/job/memory.current", "3000\n");
  EXPECT_EQ(installedHostMemory(root.path()), 5000U);
}

TEST_F(HostMemoryLimit, FollowsAnAncestorControlGroupAndIgnoresItsFileCache) {
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  put("sys/fs/cgroup/job/memory.current", "3000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 2000\ninactive_file 700\n");
  EXPECT_EQ(availableHostMemory(root.path()), 2700U);
}

TEST_F(HostMemoryLimit, FollowsAnOldControlGroupMountedAtItsOwnRoot) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/container\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(availableHostMemory(root.path()), 4000U);
}

using CoreQuota = HostMemoryLimit;

TEST_F(CoreQuota, IsTheLeastOfAGroupAndItsAncestorsRoundedUp) {
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(coreQuota(root.path()), std::nullopt);
  put("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  put("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(coreQuota(root.path()), 3);
}

TEST_F(CoreQuota, FollowsAnOldControlGroup) {
  put("proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/job\n");
  for (const auto& [group, quota] : {std::pair{"other", "1000"}, {"job", "2000"}, {".", "-1"}}) {
    put(std::string("sys/fs/cgroup/cpu/") + group + "/cpu.cfs_quota_us", quota);
    put(std::string("sys/fs/cgroup/cpu/") + group + "/cpu.cfs_period_us", "1000");
  }
  EXPECT_EQ(coreQuota(root.path()), 2);
}

TEST_F(HostMemoryLimit, FollowsTheLimitOnAddressSpace) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
  const rlimit limit{std::min(before.rlim_max, rlim_t{1} << 50) / 1024 * 1024, before.rlim_max};
  put("proc/self/status", "VmSize:\t" + std::to_string(limit.rlim_cur / 1024 - 3) + " kB\n");
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  EXPECT_EQ(availableHostMemory(root.path()), 3072U);
  setrlimit(RLIMIT_AS, &before);
}

}  // namespace
}  // namespace warpix::testing
