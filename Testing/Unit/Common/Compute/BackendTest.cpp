#include "Common/Compute/Backend.h"

#include <gmock/gmock.h>

#include <numeric>

#include "Common/Base/HostMemory.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::testing {
namespace {

using ::testing::ElementsAre;

class Backends : public OnBothBackends {};
WARPIX_ON_BOTH_BACKENDS(Backends);

TEST_P(Backends, ReadAndWriteAtOffsets) {
  const Buffer buffer = backend().upload(std::vector{1, 2, 3, 4, 5});
  const std::vector patch{8, 9};
  backend().write(buffer, std::as_bytes(std::span(patch)), 2 * sizeof(int));
  EXPECT_THAT(backend().download<int>(buffer, 4, 1), ElementsAre(2, 8, 9, 5));
}

TEST_P(Backends, CopyAndZeroLargeBuffersOfOddSize) {
  std::string text((9 << 20) + 1, 'a');
  for (size_t i = 0; i < text.size(); i += 1021) text[i] = static_cast<char>(i);
  const Buffer buffer = backend().allocate(text.size());
  backend().write(buffer, std::as_bytes(std::span(text)));
  std::string copy(text.size(), 'b');
  backend().read(buffer, std::as_writable_bytes(std::span(copy)));
  EXPECT_TRUE(copy == text);
  backend().zero(buffer);
  backend().read(buffer, std::as_writable_bytes(std::span(copy)));
  EXPECT_TRUE(copy == std::string(text.size(), '\0'));
}

TEST_P(Backends, AllowBuffersOfNoBytes) {
  const Buffer buffer = backend().zeros(0);
  EXPECT_TRUE(buffer);
  EXPECT_FALSE(Buffer());
  EXPECT_TRUE(backend().download<int>(backend().upload(std::vector<int>()), 0).empty());
}

TEST_P(Backends, RefuseAccessBeyondTheEnd) {
  const Buffer buffer = backend().zeros(8);
  EXPECT_THROW(backend().download<int>(buffer, 2, 1), std::out_of_range);
  EXPECT_THROW(backend().download<int>(Buffer(), 1), std::out_of_range);
}

TEST_P(Backends, CountABufferUntilItsLastHandleGoes) {
  const size_t before = backend().availableMemory();
  Buffer first = backend().allocate(1000);
  Buffer second = first;
  first = {};
  EXPECT_EQ(second.size(), 1000U);
  EXPECT_EQ(backend().availableMemory(), before - 1000);
  second = {};
  EXPECT_EQ(backend().availableMemory(), before);
}

TEST_P(Backends, ShareHostMemoryWithoutACopyOnlyNatively) {
  const auto memory = allocateHost(3 * sizeof(int));
  int* values = reinterpret_cast<int*>(memory.get());
  std::iota(values, values + 3, 7);
  const Buffer buffer = backend().share(memory, 3 * sizeof(int));
  EXPECT_THAT(backend().download<int>(buffer, 3), ElementsAre(7, 8, 9));
  EXPECT_EQ(buffer.host<int>(), backend().queue() == nullptr ? values : nullptr);
}

TEST(Backend, RefusesBuffersOfTheOtherKind) {
  EXPECT_THROW(nativeBackend().zero(openclBackend().allocate(4)), std::invalid_argument);
  EXPECT_THROW(openclBackend().zero(nativeBackend().allocate(4)), std::invalid_argument);
}

TEST(Backend, NativeCapIsOnlyAdvice) {
  const auto backend = makeNativeBackend(1000);
  EXPECT_EQ(backend->availableMemory(), 1000U);
  const Buffer buffer = backend->zeros(5000);
  EXPECT_EQ(backend->availableMemory(), 0U);
}

TEST(Backend, BuffersAreKernelArguments) {
  const opencl::ProgramSource source{
      .text = "__kernel void add(__global int* x, __global int* absent, int n) { x[0] += absent ? 0 : n; }"};
  Backend& backend = openclBackend();
  const Buffer buffer = backend.upload(std::vector{40});
  backend.queue()->launch(backend.queue()->kernel(source, "add").set(0, buffer).set(1, Buffer()).set(2, 2),
                          {1}, {1});
  EXPECT_THAT(backend.download<int>(buffer, 1), ElementsAre(42));
}

}  // namespace
}  // namespace warpix::testing
