#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>

#include "Common/Base/HostMemory.h"
#include "Common/Base/MemoryLimits.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Backend.h"
#include "OpenCL/MemoryBudget.h"

namespace warpix {
namespace {

// One core cannot fill the memory bus, least of all when it touches pages for the first time.
template <class Body>
void forPieces(size_t bytes, Body body) {
  constexpr size_t piece = size_t{4} << 20;
  if (bytes > piece) {
    parallelFor(static_cast<int64_t>(bytes), piece,
                [&](int64_t begin, int64_t end) { body(begin, end - begin); });
  } else if (bytes > 0) {
    body(0, bytes);
  }
}

void copyBytes(std::byte* to, const std::byte* from, size_t bytes) {
  forPieces(bytes, [&](size_t first, size_t count) { std::memcpy(to + first, from + first, count); });
}

std::byte* bytesAt(const Buffer& buffer, size_t offset, size_t bytes) {
  if (deviceBufferOf(buffer) != nullptr) throw std::invalid_argument("The buffer is on an OpenCL device.");
  if (offset > buffer.size() || bytes > buffer.size() - offset) {
    throw std::out_of_range(
        fmt::format("{} bytes at {} exceed a buffer of {}.", bytes, offset, buffer.size()));
  }
  return buffer.host<std::byte>() + offset;
}

// Touching fresh pages takes as long as filtering them, and each level of a pyramid wants blocks of the sizes
// that the last one gave up. A request for another large size frees the spares first.
class SpareBlocks : public std::enable_shared_from_this<SpareBlocks> {
 public:
  std::shared_ptr<std::byte> allocate(size_t bytes) {
    if (bytes < leastBytes) return allocateHost(bytes);
    std::shared_ptr<std::byte> block = take(bytes);
    if (!block) block = allocateHost(bytes);
    return {block.get(), [home = weak_from_this(), block, bytes](std::byte* /*start*/) {
              if (const auto spares = home.lock()) spares->keep(block, bytes);
            }};
  }

 private:
  static constexpr size_t leastBytes = size_t{4} << 20;

  std::shared_ptr<std::byte> take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (auto spare = blocks_.extract(bytes)) return std::move(spare.mapped());
    blocks_.clear();
    return nullptr;
  }

  void keep(const std::shared_ptr<std::byte>& block, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (blocks_.size() < 2) blocks_.emplace(bytes, block);
  }

  std::mutex mutex_;
  std::multimap<size_t, std::shared_ptr<std::byte>> blocks_;
};

class NativeBackend final : public Backend {
 public:
  NativeBackend(size_t memoryCap, bool keepsSpares)
      : budget_(std::min(memoryCap, availableHostMemory())),
        spares_(keepsSpares ? std::make_shared<SpareBlocks>() : nullptr) {}

  std::string name() const override {
    const int threads = threadCount();
    return fmt::format("the CPU (native, {} thread{})", threads, threads == 1 ? "" : "s");
  }

  opencl::Queue* queue() override { return nullptr; }

  Buffer allocate(size_t bytes) override {
    return share(spares_ ? spares_->allocate(bytes) : allocateHost(bytes), bytes);
  }

  Buffer share(std::shared_ptr<std::byte> memory, size_t bytes) override {
    std::byte* start = memory.get();
    using Counted = std::pair<std::shared_ptr<std::byte>, opencl::MemoryBudget::Claim>;
    const auto owner = std::make_shared<Counted>(std::move(memory), budget_.claim(bytes));
    return {std::shared_ptr<std::byte>(owner, start), bytes};
  }

  void write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset) override {
    copyBytes(bytesAt(buffer, offset, bytes.size()), bytes.data(), bytes.size());
  }

  void read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset) override {
    copyBytes(bytes.data(), bytesAt(buffer, offset, bytes.size()), bytes.size());
  }

  void zero(const Buffer& buffer) override {
    std::byte* start = bytesAt(buffer, 0, buffer.size());
    forPieces(buffer.size(), [&](size_t first, size_t count) { std::memset(start + first, 0, count); });
  }

  void copy(const Buffer& from, const Buffer& to) override {
    copyBytes(bytesAt(to, 0, from.size()), bytesAt(from, 0, from.size()), from.size());
  }

  size_t availableMemory() const override { return budget_.available(); }
  size_t largestBuffer() const override { return PTRDIFF_MAX; }

 private:
  opencl::MemoryBudget budget_;
  std::shared_ptr<SpareBlocks> spares_;
};

}  // namespace

std::unique_ptr<Backend> makeNativeBackend(size_t memoryCap) {
  return std::make_unique<NativeBackend>(memoryCap, memoryCap == SIZE_MAX);
}

Backend& nativeBackend() {
  static NativeBackend backend(SIZE_MAX, false);
  return backend;
}

}  // namespace warpix
