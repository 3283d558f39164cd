#include "OpenCL/PinnedRing.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "OpenCL/DriverGuards.h"
#include "OpenCL/Handle.h"

namespace warpix::opencl {
namespace {

constexpr size_t ringBytes = 2 * PinnedRing::slotBytes;
// Below this the further calls cost what the ring saves.
constexpr size_t leastTransfer = size_t{512} << 10;
// Pinning takes 0.5 ms a MB, and saves 0.09 ms for each MB that passes.
constexpr size_t repayingBytes = 6 * ringBytes;
constexpr int mostRings = 8;

struct Stock {
  std::vector<std::byte*> idle;
  int attempts = 0;
  size_t pageableBytes = 0;  // since the last attempt
};

// As contexts do, rings last until the process ends, when the driver may have gone before them.
struct Stocks {
  std::mutex mutex;
  std::map<cl_context, Stock> byContext;
  std::vector<Handle<cl_mem>> buffers;
};

Stocks& stocks() {
  static Stocks& all = *new Stocks;
  return all;
}

// Null if the driver will not pin any more.
std::byte* pin(cl_context context, cl_command_queue queue) {
  requireDriversAlive();
  cl_int status = CL_SUCCESS;
  Handle<cl_mem> buffer(
      clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, ringBytes, nullptr, &status));
  if (status != CL_SUCCESS) return nullptr;
  void* memory = clEnqueueMapBuffer(queue, buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, ringBytes, 0,
                                    nullptr, nullptr, &status);
  if (status != CL_SUCCESS) return nullptr;
  const std::scoped_lock lock(stocks().mutex);
  stocks().buffers.push_back(std::move(buffer));
  return static_cast<std::byte*>(memory);
}

}  // namespace

std::optional<PinnedRing> PinnedRing::borrow(cl_context context, cl_command_queue queue, size_t bytes) {
  if (bytes < leastTransfer) return std::nullopt;
  std::unique_lock lock(stocks().mutex);
  Stock& stock = stocks().byContext[context];
  if (!stock.idle.empty()) {
    const PinnedRing ring(context, stock.idle.back());
    stock.idle.pop_back();
    return ring;
  }
  stock.pageableBytes += bytes;
  if (stock.pageableBytes < repayingBytes || stock.attempts == mostRings) return std::nullopt;
  stock.pageableBytes = 0;
  ++stock.attempts;
  lock.unlock();
  std::byte* memory = pin(context, queue);
  return memory != nullptr ? std::optional(PinnedRing(context, memory)) : std::nullopt;
}

void PinnedRing::send(std::span<const std::byte> bytes, const Bus& bus, HostCopy copy) && {
  for (size_t offset = 0; offset < bytes.size(); offset += slotBytes) {
    const std::span<std::byte> slot = slotFor(offset, bytes.size());
    copy(slot.data(), &bytes[offset], slot.size());
    if (offset > 0) bus.wait();
    bus.start(slot, offset);
  }
  bus.wait();
  giveBack();
}

void PinnedRing::receive(std::span<std::byte> bytes, const Bus& bus, HostCopy copy) && {
  bus.start(slotFor(0, bytes.size()), 0);
  for (size_t offset = 0; offset < bytes.size(); offset += slotBytes) {
    bus.wait();
    if (const size_t next = offset + slotBytes; next < bytes.size())
      bus.start(slotFor(next, bytes.size()), next);
    const std::span<std::byte> slot = slotFor(offset, bytes.size());
    copy(&bytes[offset], slot.data(), slot.size());
  }
  giveBack();
}

std::span<std::byte> PinnedRing::slotFor(size_t offset, size_t bytes) const {
  return {memory_ + offset % ringBytes, std::min(slotBytes, bytes - offset)};
}

void PinnedRing::giveBack() const {
  const std::scoped_lock lock(stocks().mutex);
  stocks().byContext[context_].idle.push_back(memory_);
}

}  // namespace warpix::opencl
