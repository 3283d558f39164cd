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
  // Its bytes lie in this, from offset() on.
  cl_mem allocation() const { return handle_.get(); }
  size_t offset() const { return piece() != nullptr ? piece()->offset : 0; }
  // Null unless it was cut from a slab.
  const Slab::Piece* piece() const { return handle_ ? handle_.get_deleter().piece.get() : nullptr; }

 private:
  friend class Queue;
  struct GiveBack {
    std::shared_ptr<Workbench> workbench;
    size_t bytes;
    std::shared_ptr<const Slab::Piece> piece;
    void operator()(cl_mem memory) const {
      piece ? workbench->retire(piece) : workbench->keepSpare(Handle<cl_mem>(memory), bytes);
    }
  };

  Buffer(cl_mem memory, GiveBack giveBack, MemoryBudget::Claim claim)
      : handle_(memory, std::move(giveBack)), claim_(std::move(claim)) {}

  std::unique_ptr<std::remove_pointer_t<cl_mem>, GiveBack> handle_;
  MemoryBudget::Claim claim_;
};

}  // namespace warpix::opencl
