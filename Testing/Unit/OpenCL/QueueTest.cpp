#include "OpenCL/Queue.h"

#include <gmock/gmock.h>

#include <future>

#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::opencl {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Property;
using ::testing::Throws;
using ::testing::ThrowsMessage;

ProgramSource probes() {
  return {.defines = {{"ANSWER", "(6 * 7)"}}, .text = R"(
typedef struct { int a; float b; } Pair;
__kernel void sizes(__global int* out) {
  if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;
  for (int axis = 0; axis < 3; ++axis) out[axis] = get_global_size(axis);
  out[3] = get_work_dim();
}
__kernel void echo(__global int* out, __global int* absent, __local int* scratch, Pair pair, long wide) {
  scratch[get_local_id(0)] = pair.a + get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) vstore4((int4)(absent == 0, scratch[1], (int)pair.b, (int)(wide >> 32)), 0, out);
}
__kernel void defines(__global int* out) {
  vstore4((int4)(ANSWER, WX_GPU, WX_INT64_ATOMICS, __OPENCL_C_VERSION__), 0, out);
})"};
}

class OpenCLQueue : public ::testing::Test {
 protected:
  Queue makeQueue(size_t cap = SIZE_MAX) { return {Context::shared(testing::openclDevice()), logger, cap}; }

  std::array<int, 4> run(const Kernel& kernel, Range global, Range local) {
    queue.zero(out);
    queue.launch(kernel, global, local);
    std::array<int, 4> values{};
    queue.read(out, std::as_writable_bytes(std::span(values)));
    return values;
  }

  testing::ScratchFolder folder;
  std::shared_ptr<Logger> logger = std::make_shared<Logger>("test", folder.path());
  Queue queue = makeQueue();
  Buffer out = queue.allocate(4 * sizeof(int));
};

TEST_F(OpenCLQueue, RoundsWorkUpToWholeGroups) {
  Kernel kernel = queue.kernel(probes(), "sizes");
  kernel.set(0, out);
  EXPECT_THAT(run(kernel, {9}, {4}), ElementsAre(12, 1, 1, 1));
  EXPECT_THAT(run(kernel, {8}, {4, 1, 1}), ElementsAre(8, 1, 1, 1));
  EXPECT_THAT(run(kernel, {5, 3, 7}, {4, 2}), ElementsAre(8, 4, 7, 3));
  EXPECT_THAT(run(kernel, {5, 3}, {}), ElementsAre(5, 3, 1, 2));
}

TEST_F(OpenCLQueue, SkipsEmptyWork) {
  Kernel kernel = queue.kernel(probes(), "sizes");
  kernel.set(0, out);
  EXPECT_THAT(run(kernel, {0}, {1}), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(run(kernel, {4, 0, 4}, {4}), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(run(kernel, {4, 0}, {4, 2}), ElementsAre(0, 0, 0, 0));
}

TEST_F(OpenCLQueue, PassesEveryKindOfArgument) {
  struct Pair {
    int a;
    float b;
  };
  Kernel kernel = queue.kernel(probes(), "echo");
  kernel.set(0, &out)
      .set(1, nullptr)
      .set(2, LocalMemory{2 * sizeof(int)})
      .set(3, Pair{10, 5.0F})
      .set(4, int64_t{3} << 32);
  EXPECT_THAT(run(kernel, {2}, {2}), ElementsAre(1, 11, 5, 3));
  EXPECT_THAT(run(kernel.set(3, Pair{20, 6.0F}), {2}, {2}), ElementsAre(1, 21, 6, 3));
  EXPECT_GE(kernel.maxGroupSize(), 2U);
  EXPECT_LE(kernel.maxGroupSize(), queue.device().maxGroupSize);
}

TEST_F(OpenCLQueue, DefinesDescribeTheDevice) {
  const DeviceInfo& device = queue.device();
  EXPECT_THAT(run(queue.kernel(probes(), "defines").set(0, out), {1}, {1}),
              ElementsAre(42, device.isGpu, device.hasInt64Atomics, 120));
}

TEST_F(OpenCLQueue, NamesTheCallTheKernelAndTheStatus) {
  EXPECT_THAT(
      [&] { queue.kernel(probes(), "absent"); },
      ThrowsMessage<Error>(HasSubstr("clCreateKernel for absent returned CL_INVALID_KERNEL_NAME (-46)")));
  EXPECT_THAT([&] { queue.kernel(probes(), "sizes").set(0, out).set(1, 1); },
              ThrowsMessage<Error>(HasSubstr("argument 1 of sizes returned CL_INVALID_ARG_INDEX")));
}

TEST_F(OpenCLQueue, BuildErrorCarriesTheBuildLog) {
  const ProgramSource broken{.text = "__kernel void k(__global int* x) { *x = misspelt; }"};
  EXPECT_THAT([&] { queue.kernel(broken, "k"); },
              Throws<Error>(AllOf(Property(&Error::cause, Error::Cause::Build),
                                  Property(&Error::what, HasSubstr("CL_BUILD_PROGRAM_FAILURE")),
                                  Property(&Error::what, HasSubstr("misspelt")))));
}

TEST_F(OpenCLQueue, HoldsAllocationsToTheCap) {
  Queue capped = makeQueue(1000);
  Buffer first = capped.allocate(600);
  EXPECT_EQ(capped.largestBuffer(), 1000U);
  EXPECT_THAT([&] { capped.allocate(401); }, Throws<Error>(Property(&Error::cause, Error::Cause::Memory)));
  first = capped.allocate(400);
  EXPECT_EQ(capped.availableMemory(), 600U);
}

TEST_F(OpenCLQueue, RefusesMoreThanTheDeviceAllows) {
  EXPECT_LT(queue.availableMemory(), queue.device().globalMemory);
  EXPECT_THAT([&] { queue.allocate(queue.largestBuffer() + 1); },
              Throws<Error>(Property(&Error::cause, Error::Cause::Memory)));
}

TEST_F(OpenCLQueue, TimesKernelsOnlyOnRequest) {
  const auto launchThrice = [&] {
    Queue timed = makeQueue();
    Kernel kernel = timed.kernel(probes(), "defines");
    for (int i = 0; i < 3; ++i) timed.launch(kernel.set(0, out), {1}, {1});
    timed.zero(out);
  };
  testing::ScopedEnvironment environment;
  environment.set("WARPIX_KERNEL_TIMES", std::nullopt);
  launchThrice();
  EXPECT_THAT(testing::readText(logger->path()), Not(HasSubstr("total ms")));
  environment.set("WARPIX_KERNEL_TIMES", "1");
  launchThrice();
  EXPECT_THAT(testing::readText(logger->path()),
              AllOf(HasSubstr("total ms"), ContainsRegex("defines +3 "), ContainsRegex("\\(zero\\) +1 ")));
}

TEST_F(OpenCLQueue, ThreadsShareOneBuildOfAProgram) {
  Context context(testing::openclDevice(), ProgramCache(""));
  const auto build = [&] { return context.program(probes(), *logger); };
  auto other = std::async(std::launch::async, build);
  cl_program mine = build();
  EXPECT_EQ(mine, other.get());
}

TEST(OpenCLError, SummaryAvoidsTheWordsThatCallersSearchFor) {
  for (cl_int status = -1; status >= -72; --status) {
    try {
      check(status, "clCall");
      ADD_FAILURE() << status;
    } catch (const Error& error) {
      EXPECT_THAT(std::string(error.summary()), Not(ContainsRegex("fail|FAIL|error|ERROR")));
      EXPECT_THAT(error.what(), HasSubstr("(" + std::to_string(status) + ")"));
    }
  }
}

TEST_F(OpenCLQueue, ReusesAGivenUpBufferButNoneThatIsHeld) {
  const Buffer held = queue.allocate(1236);
  cl_mem givenUp = queue.allocate(1236).allocation();
  EXPECT_NE(givenUp, held.allocation());
  const Buffer larger = queue.allocate(1240), same = queue.allocate(1236);
  EXPECT_NE(larger.allocation(), givenUp);
  EXPECT_EQ(same.allocation(), givenUp);
}

}  // namespace
}  // namespace warpix::opencl
