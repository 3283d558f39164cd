#pragma once

#include <utility>

#include "OpenCL/Handle.h"
#include "OpenCL/MemoryBudget.h"

namespace warpix::opencl {

// Memory on a device, from Queue::allocate. Kernels see a buffer of no bytes as a null pointer.
class Buffer {
 public:
  Buffer() = default;

  size_t size() const { return handle_ ? size_ : 0; }
  cl_mem handle() const { return handle_.get(); }

 private:
  friend class Queue;
  Buffer(Handle<cl_mem> handle, size_t size, MemoryBudget::Claim claim)
      : handle_(std::move(handle)), size_(size), claim_(std::move(claim)) {}

  Handle<cl_mem> handle_;
  size_t size_ = 0;
  MemoryBudget::Claim claim_;
};

}  // namespace warpix::opencl
