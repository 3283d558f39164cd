#include "OpenCL/Slab.h"

#include <algorithm>

namespace warpix::opencl {

Slab::Slab(cl_context context, cl_command_queue queue, size_t bytes, size_t alignment)
    : memory_(create("clCreateBuffer", clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, nullptr)),
      size_(bytes),
      alignment_(std::max<size_t>(alignment, 256)),
      gaps_{{alignment_, bytes - alignment_}} {
  const cl_uint zero = 0;
  check(clEnqueueFillBuffer(queue, handle(), &zero, sizeof(zero), 0, sizeof(zero), 0, nullptr, nullptr),
        "clEnqueueFillBuffer");
  check(clFinish(queue), "clFinish");
}

std::shared_ptr<const Slab::Piece> Slab::cut(size_t bytes) {
  const size_t length = (bytes + alignment_ - 1) / alignment_ * alignment_;
  const size_t offset = claim(length);
  if (offset == 0) return nullptr;
  const auto giveBack = [slab = shared_from_this(), offset, length](const Piece* piece) {
    delete piece;
    slab->release(offset, length);
  };
  return {new Piece{this, offset}, giveBack};
}

bool Slab::hasRoomFor(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return gapFor(bytes) != gaps_.end();
}

std::map<size_t, size_t>::iterator Slab::gapFor(size_t bytes) {
  if (bytes == 0 || bytes > size_ / 8) return gaps_.end();
  return std::ranges::find_if(gaps_, [&](const auto& entry) { return entry.second >= bytes; });
}

size_t Slab::claim(size_t length) {
  const std::scoped_lock lock(mutex_);
  const auto gap = gapFor(length);
  if (gap == gaps_.end()) return 0;
  const auto [offset, room] = *gap;
  gaps_.erase(gap);
  if (room > length) gaps_.emplace(offset + length, room - length);
  return offset;
}

void Slab::release(size_t offset, size_t length) {
  const std::scoped_lock lock(mutex_);
  if (const auto after = gaps_.extract(offset + length)) length += after.mapped();
  const auto next = gaps_.lower_bound(offset);
  if (next != gaps_.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
    std::prev(next)->second += length;
  } else {
    gaps_.emplace(offset, length);
  }
}

}  // namespace warpix::opencl
