#pragma once

#include <utility>

#include "OpenCL/Handle.h"
#include "OpenCL/MemoryBudget.h"
#include "OpenCL/Workbench.h"

namespace warpix::opencl {

// Memory on a device, from Queue::allocate. Kernels see a buffer of no bytes as a null pointer.
class Buffer {
 public:
  Buffer() : handle_(nullptr, GiveBack{}) {}

  size_t size() const { return handle_ ? handle_.get_deleter().bytes : 0; }
  cl_mem handle() const { return handle_.get(); }

 private:
  friend class Queue;
  struct GiveBack {
    std::shared_ptr<Workbench> workbench;
    size_t bytes;
    void operator()(cl_mem memory) const { workbench->keepSpare(Handle<cl_mem>(memory), bytes); }
  };

  Buffer(Handle<cl_mem> handle, GiveBack giveBack, MemoryBudget::Claim claim)
      : handle_(handle.release(), std::move(giveBack)), claim_(std::move(claim)) {}

  std::unique_ptr<std::remove_pointer_t<cl_mem>, GiveBack> handle_;
  MemoryBudget::Claim claim_;
};

}  // namespace warpix::opencl
