#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "OpenCL/Handle.h"

namespace warpix::opencl {

// One allocation that many buffers are cut from. A kernel that is given the slab reaches any of them by a
// number, which is cheaper than a buffer argument and can stand in a table. Only joint kernels can take
// them: sub-buffers would serve the others, but NVIDIA's driver slows down with each. Thread-safe.
class Slab : public std::enable_shared_from_this<Slab> {
 public:
  // Its bytes may be cut again as soon as it is destroyed.
  struct Piece {
    Slab* slab;
    size_t offset;  // never 0
  };

  // Uses the queue to find out at once whether the device has the memory. Throws Error.
  Slab(cl_context context, cl_command_queue queue, size_t bytes, size_t alignment);

  cl_mem handle() const { return memory_.get(); }
  // No piece takes more than an eighth of the slab.
  bool hasRoomFor(size_t bytes);
  // Null if there is no room.
  std::shared_ptr<const Piece> cut(size_t bytes);

 private:
  std::map<size_t, size_t>::iterator gapFor(size_t bytes);
  size_t claim(size_t length);  // 0 if there is no gap for it
  void release(size_t offset, size_t length);

  Handle<cl_mem> memory_;
  size_t size_, alignment_;
  std::mutex mutex_;
  std::map<size_t, size_t> gaps_;  // lengths by offset
};

}  // namespace warpix::opencl
