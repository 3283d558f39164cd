#include "Common/Base/SideBySide.h"

#include <tbb/concurrent_queue.h>

#include <atomic>
#include <thread>
#include <vector>

namespace warpix {

void runSideBySide(size_t count, int atOnce, const std::function<void(size_t, std::stop_token)>& job,
                   const std::function<void(double)>& progress) {
  std::atomic<size_t> next = 0;
  tbb::concurrent_bounded_queue<std::exception_ptr> ended;
  std::stop_source stop;
  const auto work = [&] {
    for (size_t number = next++; number < count && !stop.stop_requested(); number = next++) {
      std::exception_ptr problem;
      try {
        job(number, stop.get_token());
      } catch (...) {
        problem = std::current_exception();
      }
      ended.push(std::move(problem));
    }
  };
  std::vector<std::jthread> workers;
  try {
    while (std::ssize(workers) < atOnce) workers.emplace_back(work);
    for (size_t done = 1; done <= count; ++done) {
      std::exception_ptr problem;
      ended.pop(problem);
      if (problem) std::rethrow_exception(problem);
      progress(static_cast<double>(done) / static_cast<double>(count));
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
}

void endIfStopped(const std::stop_token& stop) {
  struct Stopped {};
  if (stop.stop_requested()) throw Stopped{};  // NOLINT(hicpp-exception-baseclass)
}

}  // namespace warpix
