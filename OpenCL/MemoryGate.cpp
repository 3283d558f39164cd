#include "OpenCL/MemoryGate.h"

#include <algorithm>

namespace warpix::opencl {

MemoryGate::Pass::Pass(MemoryGate& gate, size_t bytes, const std::function<size_t()>& room)
    : gate_(gate), bytes_(bytes) {
  std::unique_lock lock(gate.mutex_);
  // A job that begins within another's callback would wait for ever.
  if (std::ranges::count(gate.inside_, thread_) == 0) {
    lock.unlock();
    const std::scoped_lock turn(gate.entrance_);
    lock.lock();
    if (!gate.inside_.empty() && !gate.room_) gate.room_ = room();
    gate.freed_.wait(lock, [&] { return gate.inside_.empty() || gate.bytes_ + bytes <= gate.room_; });
  }
  gate.inside_.push_back(thread_);
  gate.bytes_ += bytes;
}

MemoryGate::Pass::~Pass() {
  const std::scoped_lock lock(gate_.mutex_);
  gate_.inside_.erase(std::ranges::find(gate_.inside_, thread_));
  gate_.bytes_ -= bytes_;
  if (gate_.inside_.empty()) gate_.room_.reset();
  gate_.freed_.notify_all();
}

}  // namespace warpix::opencl
