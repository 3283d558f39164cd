#include "Common/Compute/Compilers.h"

#include <gmock/gmock.h>

#include <thread>

#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

opencl::ProgramSource putting(const std::string& value) {
  return {.defines = {{"VALUE", value}}, .text = "__kernel void put(__global int* x) { *x = VALUE; }"};
}

class OpenCLCompilers : public ::testing::Test {
 protected:
  void start(const opencl::Programs& programs, const opencl::DeviceInfo& device = openclDevice(),
             const char* cache = "cache") {
    queue.emplace(std::make_shared<opencl::Context>(device, opencl::ProgramCache(folder / cache)), logger);
    compilers.emplace(queue->context(), *logger, programs, 1);
  }

  int resultOf(const opencl::ProgramSource& source) {
    const opencl::Buffer buffer = queue->allocate(sizeof(int));
    queue->launch(queue->kernel(source, "put").set(0, buffer), {1}, {1});
    int value = 0;
    queue->read(buffer, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  std::string log() const { return readText(logger->path()); }

  void awaitInLog(const char* text) const {
    for (int tries = 0; tries < 6000 && log().find(text) == std::string::npos; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ASSERT_THAT(log(), HasSubstr(text));
  }

  ScratchFolder folder;
  std::shared_ptr<opencl::Logger> logger = std::make_shared<opencl::Logger>("test", folder.path());
  std::optional<opencl::Queue> queue;
  std::optional<Compilers> compilers;
};

TEST_F(OpenCLCompilers, CompileWhatIsAnnouncedAndLeaveAProblemToItsUser) {
  start({putting("unheardOf"), putting("7")});
  awaitInLog("in another process");
  EXPECT_EQ(resultOf(putting("7")), 7);
  EXPECT_THAT(log(), HasSubstr("from the cache"));
  EXPECT_THAT([&] { resultOf(putting("unheardOf")); }, ThrowsMessage<opencl::Error>(HasSubstr("unheardOf")));
  EXPECT_THAT(log(), Not(HasSubstr("Nothing has announced")));
  EXPECT_EQ(resultOf(putting("8")), 8);
  EXPECT_THAT(log(), HasSubstr("Nothing has announced the program VALUE=8"));
}

TEST_F(OpenCLCompilers, NeedNoCacheToWriteTo) {
  start({putting("7"), putting("8")}, openclDevice(), "test_opencl.log/cache");
  awaitInLog("in another process");
  EXPECT_EQ(resultOf(putting("7")), 7);
  EXPECT_THAT(log(), HasSubstr("Loaded the program VALUE=7"));
}

TEST_F(OpenCLCompilers, LeaveTheWorkToTheJobIfTheyFindAnotherDriver) {
  opencl::DeviceInfo updated = openclDevice();
  updated.driver += ".1";
  start({putting("7"), putting("8")}, updated);
  awaitInLog("ended before its work");
  EXPECT_EQ(resultOf(putting("7")), 7);
  EXPECT_THAT(log(), Not(HasSubstr("in another process")));
}

TEST_F(OpenCLCompilers, AreAbandonedWithTheirJob) {
  opencl::Programs many;
  for (int value = 0; value < 1000; ++value) many.push_back(putting(std::to_string(value)));
  start(many);
  awaitInLog("in another process");
  compilers.reset();
  EXPECT_THAT(log(), Not(HasSubstr("VALUE=999")));
  EXPECT_EQ(resultOf(putting("1")), 1);
}

}  // namespace
}  // namespace warpix::testing
