#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

namespace warpix::opencl {

// As memcpy, perhaps with several threads.
using HostCopy = void (*)(std::byte* to, const std::byte* from, size_t bytes);

// Two slots of pinned host memory, one of which the host copies while the other is on the bus. A driver does
// the same for pageable memory, but with one thread and under a lock for the whole process.
class PinnedRing {
 public:
  static constexpr size_t slotBytes = size_t{4} << 20;

  // What moves a part of a transfer between a slot and the device.
  struct Bus {
    std::function<void(std::span<std::byte> slot, size_t offset)> start;
    std::function<void()> wait;
  };

  // One of the context's rings for a transfer of this size. Pinning is slow, so there is none until as much
  // has gone without one as would have repaid it. Thread-safe.
  static std::optional<PinnedRing> borrow(cl_context context, cl_command_queue queue, size_t bytes);

  // These use up the loan. If they throw, the bus may still be at the ring, and nobody gets it again.
  void send(std::span<const std::byte> bytes, const Bus& bus, HostCopy copy) &&;
  void receive(std::span<std::byte> bytes, const Bus& bus, HostCopy copy) &&;

 private:
  PinnedRing(cl_context context, std::byte* memory) : context_(context), memory_(memory) {}

  std::span<std::byte> slotFor(size_t offset, size_t bytes) const;
  void giveBack() const;

  cl_context context_;
  std::byte* memory_;
};

}  // namespace warpix::opencl
