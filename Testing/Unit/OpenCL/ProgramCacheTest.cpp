#include "OpenCL/ProgramCache.h"

#include <gmock/gmock.h>

#include <fstream>

#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::opencl {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

std::vector<fs::path> filesIn(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

// Runs a kernel in a new context, checks its result and returns the log.
std::string runWithCache(const fs::path& cache, int answer = 42,
                         const DeviceInfo& device = testing::openclDevice()) {
  const testing::ScratchFolder folder;
  const auto logger = std::make_shared<Logger>("test", folder.path());
  Queue queue(std::make_shared<Context>(device, ProgramCache(cache)), logger);
  const ProgramSource source{.defines = {{"ANSWER", std::to_string(answer)}},
                             .text = "__kernel void put(__global int* x) { *x = ANSWER; }"};
  const Buffer buffer = queue.allocate(sizeof(int));
  queue.launch(queue.kernel(source, "put").set(0, buffer), {1}, {1});
  int value = 0;
  queue.read(buffer, std::as_writable_bytes(std::span(&value, 1)));
  EXPECT_EQ(value, answer);
  return testing::readText(logger->path());
}

TEST(ProgramCache, FolderComesFromTheFirstVariableThatIsSet) {
  testing::ScopedEnvironment environment;
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "WARPIX_CACHE_DIR"}) environment.set(name, "");
  EXPECT_EQ(ProgramCache::defaultFolder(), "");
  environment.set("HOME", "/home/a");
  EXPECT_EQ(ProgramCache::defaultFolder(), "/home/a/.cache/warpix");
  environment.set("XDG_CACHE_HOME", "/xdg");
  EXPECT_EQ(ProgramCache::defaultFolder(), "/xdg/warpix");
  environment.set("WARPIX_CACHE_DIR", "/mine");
  EXPECT_EQ(ProgramCache::defaultFolder(), "/mine/");
}

TEST(ProgramCache, NoticesEveryTruncationAndChangedByte) {
  const testing::ScratchFolder folder;
  const ProgramCache cache(folder.path());
  const std::string binary("two\nlines\0and a null", 20);
  ASSERT_TRUE(cache.store("key", binary));
  EXPECT_EQ(cache.load("key"), binary);
  EXPECT_EQ(cache.load("other key"), std::nullopt);
  const fs::path file = filesIn(folder.path()).at(0);
  const std::string whole = testing::readText(file);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, i)}) {
      std::ofstream(file, std::ios::binary) << damaged;
      EXPECT_EQ(cache.load("key"), std::nullopt) << i;
    }
  }
}

TEST(ProgramCache, ServesOnlyTheSameTextAndDriver) {
  const testing::ScratchFolder cache;
  EXPECT_THAT(runWithCache(cache.path()), HasSubstr("Compiled"));
  EXPECT_THAT(runWithCache(cache.path()), AllOf(HasSubstr("from the cache"), Not(HasSubstr("Compiled"))));
  EXPECT_THAT(runWithCache(cache.path(), 43), HasSubstr("Compiled"));
  DeviceInfo updated = testing::openclDevice();
  updated.driver += ".1";
  EXPECT_THAT(runWithCache(cache.path(), 42, updated), HasSubstr("Compiled"));
}

TEST(ProgramCache, ReplacesACorruptFile) {
  const testing::ScratchFolder cache;
  runWithCache(cache.path());
  const fs::path file = filesIn(cache.path()).at(0);
  fs::resize_file(file, fs::file_size(file) / 2);
  EXPECT_THAT(runWithCache(cache.path()), HasSubstr("Compiled"));
  EXPECT_THAT(runWithCache(cache.path()), HasSubstr("from the cache"));
}

TEST(ProgramCache, WorksOnWithoutAFolderToWriteTo) {
  const testing::ScratchFolder folder;
  std::ofstream(folder / "file") << "not a folder";
  EXPECT_THAT(runWithCache(folder / "file/cache"), HasSubstr("Set WARPIX_CACHE_DIR"));
}

TEST(ProgramCache, IsSharedByConcurrentProcesses) {
  const testing::ScratchFolder cache;
  if (testing::isInFreshProcess({{"WARPIX_CACHE_DIR", cache.path()}}, 16)) {
    runWithCache(ProgramCache::defaultFolder());
    return;
  }
  EXPECT_THAT(filesIn(cache.path()), SizeIs(1));
  EXPECT_THAT(runWithCache(cache.path()), HasSubstr("from the cache"));
}

TEST(ProgramCache, ReadersSeeWholeFilesWhileOtherProcessesWrite) {
  const testing::ScratchFolder folder;
  if (!testing::isInFreshProcess({{"WARPIX_CACHE_DIR", folder.path()}}, 16)) return;
  const ProgramCache cache(ProgramCache::defaultFolder());
  const std::string binary(100'000, 'x');
  for (int round = 0; round < 50; ++round) {
    ASSERT_TRUE(cache.store("key", binary));
    ASSERT_TRUE(cache.load("key") == binary);
  }
}

}  // namespace
}  // namespace warpix::opencl
