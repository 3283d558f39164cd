#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace warpix::opencl {

// Lets in as many jobs at once as a memory has room for. One that waits holds back newcomers. Thread-safe.
class MemoryGate {
 public:
  class Pass {
   public:
    // Waits until `bytes` fit beside those of the jobs inside, or none is. `room` is asked when a job first
    // finds another there.
    Pass(MemoryGate& gate, size_t bytes, const std::function<size_t()>& room);
    ~Pass();
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;

   private:
    MemoryGate& gate_;
    size_t bytes_;
    std::thread::id thread_ = std::this_thread::get_id();
  };

 private:
  std::mutex entrance_, mutex_;
  std::condition_variable freed_;
  std::vector<std::thread::id> inside_;
  size_t bytes_ = 0;
  std::optional<size_t> room_;
};

}  // namespace warpix::opencl
