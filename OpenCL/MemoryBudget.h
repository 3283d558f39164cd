#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>

namespace warpix::opencl {

// Counts the bytes in use against a limit. Thread-safe.
class MemoryBudget {
  struct Refund {
    std::shared_ptr<std::atomic<size_t>> used;
    size_t bytes;
    void operator()(std::atomic<size_t>* counter) const { *counter -= bytes; }
  };

 public:
  // Gives its bytes back when it is destroyed, and may outlive the budget.
  using Claim = std::unique_ptr<std::atomic<size_t>, Refund>;

  explicit MemoryBudget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t available() const { return limit_ - std::min(limit_, used_->load()); }

  // Never refuses.
  Claim claim(size_t bytes) {
    *used_ += bytes;
    return {used_.get(), Refund{used_, bytes}};
  }

 private:
  size_t limit_;
  std::shared_ptr<std::atomic<size_t>> used_ = std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace warpix::opencl
