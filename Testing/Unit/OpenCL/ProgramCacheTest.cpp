#include "OpenCL/ProgramCache.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "OpenCL/Context.h"
#include "OpenCL/DriverCache.h"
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
  EXPECT_EQ(ProgramCache::usual().folder(), "");
  environment.set("HOME", "/home/a");
  EXPECT_EQ(ProgramCache::usual().folder(), "/home/a/.cache/warpix");
  environment.set("XDG_CACHE_HOME", "/xdg");
  EXPECT_EQ(ProgramCache::usual().folder(), "/xdg/warpix");
  environment.set("WARPIX_CACHE_DIR", "/mine");
  EXPECT_EQ(ProgramCache::usual().folder(), "/mine/");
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

TEST(ProgramCache, ReadsASharedFolderForWhatItsOwnLacks) {
  const testing::ScratchFolder own, shared;
  for (const char* key : {"first", "second"}) ASSERT_TRUE(ProgramCache(shared.path()).store(key, "shared"));
  testing::ScopedEnvironment environment;
  environment.set("WARPIX_CACHE_DIR", own.path());
  environment.set("WARPIX_SHARED_CACHE", shared.path());
  const ProgramCache cache = ProgramCache::usual();
  ASSERT_TRUE(cache.store("second", "own"));
  EXPECT_EQ(cache.load("first"), "shared");
  EXPECT_EQ(cache.load("second"), "own");
  EXPECT_EQ(ProgramCache(shared.path()).load("second"), "shared");
  EXPECT_THAT(filesIn(own.path()), SizeIs(1));
}

TEST(ProgramCache, NeitherMakesNorReadsAFileThatAllMayWrite) {
  const testing::ScratchFolder folder;
  const ProgramCache cache(folder / "new");
  const mode_t before = umask(0);
  EXPECT_TRUE(cache.store("key", "binary"));
  umask(before);
  EXPECT_FALSE(isOpenToAll(cache.folder()));
  EXPECT_TRUE(cache.has("key"));
  fs::permissions(filesIn(cache.folder()).at(0), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.has("key"));
}

TEST(ProgramCache, ReadsAStrangersFileOnlyInAFolderThatIsClosedToOthers) {
  const testing::ScratchFolder folder;
  const ProgramCache cache(folder.path());
  ASSERT_TRUE(cache.store("key", "binary"));
  if (chown(filesIn(folder.path()).at(0).c_str(), 54321, 54321) != 0)
    GTEST_SKIP() << "Only root can give a file away.";
  EXPECT_TRUE(cache.has("key"));
  fs::permissions(folder.path(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.has("key"));
}

class DriverCache : public ::testing::Test {
 protected:
  DriverCache() {
    environment.set("CUDA_CACHE_PATH", std::nullopt);
    environment.set("HOME", folder / "home");
    fs::create_directories(folder / "shared/nvidia/a");
    std::ofstream(folder / "shared/nvidia/a/entry") << "code";
  }

  testing::ScratchFolder folder;
  testing::ScopedEnvironment environment;
  ProgramCache cache{folder / "own", folder / "shared"};
};

TEST_F(DriverCache, IsFilledFromTheSharedOneOnlyWhileItIsEmpty) {
  provideDriverCache(cache);
  EXPECT_EQ(std::getenv("CUDA_CACHE_PATH"), nullptr);
  std::ofstream(folder / "shared/nvidia/a/entry") << "other code";
  provideDriverCache(cache);
  EXPECT_EQ(testing::readText(folder / "home/.nv/ComputeCache/a/entry"), "code");
  EXPECT_THAT(filesIn(folder / "home/.nv"), SizeIs(1));
}

TEST_F(DriverCache, MovesIntoOursWithoutAHomeToWriteTo) {
  std::ofstream(folder / "home") << "not a folder";
  provideDriverCache(cache);
  EXPECT_STREQ(std::getenv("CUDA_CACHE_PATH"), (folder / "own/nvidia").c_str());
  EXPECT_EQ(testing::readText(folder / "own/nvidia/a/entry"), "code");
}

TEST_F(DriverCache, TakesNothingThatAllMayWrite) {
  fs::permissions(folder / "shared/nvidia/a", fs::perms::others_write, fs::perm_options::add);
  provideDriverCache(cache);
  EXPECT_FALSE(fs::exists(folder / "home/.nv"));
}

TEST(ProgramCache, IsSharedByConcurrentProcesses) {
  const testing::ScratchFolder cache;
  if (testing::isInFreshProcess({{"WARPIX_CACHE_DIR", cache.path()}}, 16)) {
    runWithCache(ProgramCache::usual().folder());
    return;
  }
  EXPECT_THAT(filesIn(cache.path()), SizeIs(1));
  EXPECT_THAT(runWithCache(cache.path()), HasSubstr("from the cache"));
}

TEST(ProgramCache, ReadersSeeWholeFilesWhileOtherProcessesWrite) {
  const testing::ScratchFolder folder;
  if (!testing::isInFreshProcess({{"WARPIX_CACHE_DIR", folder.path()}}, 16)) return;
  const ProgramCache cache(ProgramCache::usual().folder());
  const std::string binary(100'000, 'x');
  for (int round = 0; round < 50; ++round) {
    ASSERT_TRUE(cache.store("key", binary));
    ASSERT_TRUE(cache.load("key") == binary);
  }
}

}  // namespace
}  // namespace warpix::opencl
