#include "OpenCL/PinnedRing.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::opencl {
namespace {

size_t copiedBytes = 0;

void countingCopy(std::byte* to, const std::byte* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  copiedBytes += bytes;
}

class PinnedRings : public ::testing::Test {
 protected:
  // Only a GPU has rings, and a new context has none yet.
  static std::shared_ptr<Context> freshGpu() {
    DeviceInfo device = testing::openclDevice();
    device.isGpu = true;
    return std::make_shared<Context>(device, ProgramCache(""));
  }

  PinnedRings() { std::iota(numbers.begin(), numbers.end(), 0); }

  // Returns whether it went through a ring.
  bool send() {
    copiedBytes = 0;
    queue.write(buffer, bytes, offset, countingCopy);
    return copiedBytes == bytes.size();
  }

  bool sendUntilPinned() {
    for (int attempt = 0; attempt < 10; ++attempt) {
      if (send()) return true;
    }
    return false;
  }

  static constexpr size_t offset = 12;
  std::vector<uint32_t> numbers = std::vector<uint32_t>(3 * PinnedRing::slotBytes / sizeof(uint32_t) + 7);
  std::span<const std::byte> bytes = std::as_bytes(std::span(numbers));
  Queue queue{freshGpu(), std::make_shared<Logger>()};
  Buffer buffer = queue.allocate(offset + bytes.size());
};

TEST_F(PinnedRings, ComeOnlyWithMuchTrafficAndKeepEveryByteInPlace) {
  EXPECT_FALSE(send());
  ASSERT_TRUE(sendUntilPinned());
  queue.zero(buffer);
  ASSERT_TRUE(send());
  std::vector<uint32_t> plain(numbers.size()), pinned(numbers.size());
  queue.read(buffer, std::as_writable_bytes(std::span(plain)), offset);
  EXPECT_TRUE(plain == numbers);
  queue.read(buffer, std::as_writable_bytes(std::span(pinned)), offset, countingCopy);
  EXPECT_EQ(copiedBytes, 2 * bytes.size());
  EXPECT_TRUE(pinned == numbers);
}

TEST_F(PinnedRings, AreNotLentAgainAfterAnError) {
  ASSERT_TRUE(sendUntilPinned());
  PinnedRing ring = PinnedRing::borrow(queue.context().handle(), nullptr, bytes.size()).value();
  const PinnedRing::Bus broken{[](std::span<std::byte> /*slot*/, size_t /*offset*/) {},
                               [] { check(CL_OUT_OF_RESOURCES, "clFinish"); }};
  EXPECT_THROW(std::move(ring).send(bytes, broken, countingCopy), Error);
  EXPECT_FALSE(send());
}

}  // namespace
}  // namespace warpix::opencl
