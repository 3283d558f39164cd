#include "OpenCL/Workbench.h"

#include <algorithm>
#include <utility>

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

void Workbench::dropSpares() {
  const std::scoped_lock lock(mutex_);
  spares_.clear();
  spareBytes_ = 0;
}

const std::shared_ptr<Slab>& Workbench::ownSlab(cl_context context, size_t alignment) {
  constexpr size_t bytes = 32 << 20;
  const std::scoped_lock lock(mutex_);
  if (!ownSlab_) ownSlab_ = std::make_shared<Slab>(context, queue(), bytes, alignment);
  return ownSlab_;
}

void Workbench::retire(std::shared_ptr<const Slab::Piece> piece) {
  const std::scoped_lock lock(mutex_);
  if (piece->slab != ownSlab_.get()) retired_.push_back(std::move(piece));
}

std::vector<std::shared_ptr<const Slab::Piece>> Workbench::takeRetired() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(retired_, {});
}

}  // namespace warpix::opencl
