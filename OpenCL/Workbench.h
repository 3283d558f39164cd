#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "OpenCL/Handle.h"
#include "OpenCL/Slab.h"

namespace warpix::opencl {

// A command queue with the buffers that its work has given up. Drivers take longer to make either than an
// iteration takes to run, so a job reuses buffers and leaves the whole to the next job. The queue runs in
// order, so a buffer may be reused while commands for it are still pending. Thread-safe.
class Workbench {
 public:
  Workbench(Handle<cl_command_queue> queue, size_t mostSpareBytes)
      : queue_(std::move(queue)), mostSpareBytes_(mostSpareBytes) {}

  cl_command_queue queue() const { return queue_.get(); }

  // Null if there is none of this size.
  Handle<cl_mem> takeSpare(size_t bytes);
  // Releases the oldest spares to make room.
  void keepSpare(Handle<cl_mem> memory, size_t bytes);
  void dropSpares();

  // For jobs that have the device to themselves. Made at the first call.
  const std::shared_ptr<Slab>& ownSlab(cl_context context, size_t alignment);
  // A piece of a slab that other queues share is held until this one has finished its commands.
  void retire(std::shared_ptr<const Slab::Piece> piece);
  std::vector<std::shared_ptr<const Slab::Piece>> takeRetired();

 private:
  struct Spare {
    Handle<cl_mem> memory;
    size_t bytes;
  };

  Handle<cl_command_queue> queue_;
  size_t mostSpareBytes_, spareBytes_ = 0;
  std::mutex mutex_;
  std::deque<Spare> spares_;  // the oldest first
  std::shared_ptr<Slab> ownSlab_;
  std::vector<std::shared_ptr<const Slab::Piece>> retired_;
};

}  // namespace warpix::opencl
