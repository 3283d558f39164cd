#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace warpix {

namespace opencl {
class Buffer;
class Context;
class Logger;
class Queue;
}  // namespace opencl

// A shared handle to memory on one back end. It may outlive the back end.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<std::byte> memory, size_t size) : host_(std::move(memory)), size_(size) {}
  Buffer(std::shared_ptr<const opencl::Buffer> memory, size_t size)
      : device_(std::move(memory)), size_(size) {}

  size_t size() const { return *this ? size_ : 0; }
  explicit operator bool() const { return host_ || device_; }

  // Null unless the buffer is on the native back end.
  template <class T>
  T* host() const {
    return reinterpret_cast<T*>(host_.get());
  }

  // Lets the buffer be a kernel argument.
  friend const opencl::Buffer* deviceBufferOf(const Buffer& buffer) { return buffer.device_.get(); }

 private:
  std::shared_ptr<std::byte> host_;
  std::shared_ptr<const opencl::Buffer> device_;
  size_t size_ = 0;
};

// Where a job computes: on an OpenCL device, which may throw opencl::Error, or natively.
class Backend {
 public:
  virtual ~Backend() = default;

  // Fits in a sentence: "the CPU (native, 2 threads)".
  virtual std::string name() const = 0;
  // Null on the native back end.
  virtual opencl::Queue* queue() = 0;

  // Uninitialised.
  virtual Buffer allocate(size_t bytes) = 0;
  // Natively the buffer is this memory; a device gets a copy.
  virtual Buffer share(std::shared_ptr<std::byte> memory, size_t bytes) = 0;

  virtual void write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset = 0) = 0;
  virtual void read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset = 0) = 0;
  virtual void zero(const Buffer& buffer) = 0;
  // All of `from`, to the start of another buffer.
  virtual void copy(const Buffer& from, const Buffer& to) = 0;

  // What the live buffers leave. Natively this is advice, and allocate() does not hold to it.
  virtual size_t availableMemory() const = 0;
  virtual size_t largestBuffer() const = 0;

  Buffer zeros(size_t bytes) {
    Buffer buffer = allocate(bytes);
    zero(buffer);
    return buffer;
  }

  template <class T>
  Buffer upload(const std::vector<T>& values) {
    Buffer buffer = allocate(values.size() * sizeof(T));
    write(buffer, std::as_bytes(std::span(values)));
    return buffer;
  }

  template <class T>
  std::vector<T> download(const Buffer& buffer, size_t count, size_t first = 0) {
    std::vector<T> values(count);
    read(buffer, std::as_writable_bytes(std::span(values)), first * sizeof(T));
    return values;
  }
};

std::unique_ptr<Backend> makeNativeBackend(size_t memoryCap = SIZE_MAX);
std::unique_ptr<Backend> makeOpenCLBackend(std::shared_ptr<opencl::Context> context,
                                           std::shared_ptr<opencl::Logger> logger,
                                           size_t memoryCap = SIZE_MAX);

// Shared and without a cap, for work that belongs to no job.
Backend& nativeBackend();

}  // namespace warpix
