#include <cstring>
#include <stdexcept>

#include "Common/Base/Parallel.h"
#include "Common/Base/TouchPages.h"
#include "Common/Compute/Backend.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

const opencl::Buffer& onDevice(const Buffer& buffer) {
  if (buffer.host<std::byte>() != nullptr)
    throw std::invalid_argument("The buffer is on the native back end.");
  static const opencl::Buffer empty;
  return buffer ? *deviceBufferOf(buffer) : empty;
}

void copyInParallel(std::byte* to, const std::byte* from, size_t bytes) {
  parallelFor(static_cast<int64_t>(bytes), 256 << 10,
              [=](int64_t begin, int64_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

class OpenCLBackend final : public Backend {
 public:
  OpenCLBackend(std::shared_ptr<opencl::Context> context, std::shared_ptr<opencl::Logger> logger,
                size_t memoryCap)
      : queue_(std::move(context), std::move(logger), memoryCap) {}

  std::string name() const override { return queue_.device().title(); }
  opencl::Queue* queue() override { return &queue_; }

  Buffer allocate(size_t bytes) override {
    return {std::make_shared<const opencl::Buffer>(queue_.allocate(bytes)), bytes};
  }

  Buffer share(std::shared_ptr<std::byte> memory, size_t bytes) override {
    Buffer buffer = allocate(bytes);
    write(buffer, {memory.get(), bytes}, 0);
    return buffer;
  }

  void write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset) override {
    queue_.write(onDevice(buffer), bytes, offset, copyInParallel);
  }

  void read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset) override {
    touchPages(bytes);
    queue_.read(onDevice(buffer), bytes, offset, copyInParallel);
  }

  void zero(const Buffer& buffer) override { queue_.zero(onDevice(buffer)); }
  void copy(const Buffer& from, const Buffer& to) override { queue_.copy(onDevice(from), onDevice(to)); }

  size_t availableMemory() const override { return queue_.availableMemory(); }
  size_t largestBuffer() const override { return queue_.largestBuffer(); }

 private:
  opencl::Queue queue_;
};

}  // namespace

std::unique_ptr<Backend> makeOpenCLBackend(std::shared_ptr<opencl::Context> context,
                                           std::shared_ptr<opencl::Logger> logger, size_t memoryCap) {
  return std::make_unique<OpenCLBackend>(std::move(context), std::move(logger), memoryCap);
}

}  // namespace warpix
