#include "OpenCL/Workbench.h"

#include <algorithm>

namespace warpix::opencl {

Handle<cl_mem> Workbench::takeSpare(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto spare = std::ranges::find(spares_, bytes, &Spare::bytes);
  if (spare == spares_.end()) return nullptr;
  Handle<cl_mem> memory = std::move(spare->memory);
  spareBytes_ -= bytes;
  spares_.erase(spare);
  return memory;
}

void Workbench::keepSpare(Handle<cl_mem> memory, size_t bytes) {
  constexpr size_t mostSpares = 256;
  if (bytes > mostSpareBytes_ / 2) return;
  const std::scoped_lock lock(mutex_);
  spares_.push_back({std::move(memory), bytes});
  spareBytes_ += bytes;
  for (; spareBytes_ > mostSpareBytes_ || spares_.size() > mostSpares; spares_.pop_front())
    spareBytes_ -= spares_.front().bytes;
}

}  // namespace warpix::opencl
