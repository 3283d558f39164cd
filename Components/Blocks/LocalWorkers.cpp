#include "Components/Blocks/LocalWorkers.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>

#include "Common/Base/Parallel.h"
#include "Components/Blocks/BlockTask.h"
#include "Components/Registrations/JobNeeds.h"

namespace warpix {

LocalWorkers::LocalWorkers(const Inputs& inputs, const DeviceRequest& request, Devices& devices,
                           int64_t blockValues, Log& log)
    : inputs_(inputs), request_(request), log_(log) {
  Backend& backend = devices.preferred();
  if (backend.queue() == nullptr) {
    request_.device = "native";  // the job has said why
    return;
  }
  request_.isSmallJob = false;
  constexpr size_t hostBytesPerVoxel = 32, mostLanes = 4;
  const size_t fitting = std::min(backend.availableMemory() / bytesPerDenseVoxel,
                                  devices.native().availableMemory() / hostBytesPerVoxel) /
                         blockValues;
  lanes_ = static_cast<int>(std::clamp<size_t>(std::min<size_t>(fitting, threadCount()), 1, mostLanes));
}

void LocalWorkers::run(int64_t count, const TaskOf& taskOf, const Take& take) {
  struct Outcome {
    std::string answer;
    std::vector<std::string> warnings;
  };
  std::mutex mutex;
  std::condition_variable hasEnded;
  std::deque<int64_t> ended;
  const int threads = static_cast<int>(ceilDiv(threadCount(), lanes_));
  const auto work = [&](int64_t number, const std::string& task) {
    std::packaged_task<Outcome()> answer([&] {
      WarningList heard;
      Outcome outcome;
      withThreadLimit(threads, [&] { outcome.answer = answerBlockTask(inputs_, task, request_, heard); });
      outcome.warnings = heard.texts();
      return outcome;
    });
    answer();
    const std::scoped_lock lock(mutex);
    ended.push_back(number);
    hasEnded.notify_one();
    return answer.get_future();
  };
  std::map<int64_t, std::future<std::future<Outcome>>> running;  // waits for them, should anything throw
  for (int64_t next = 0; next < count || !running.empty();) {
    for (; next < count && std::ssize(running) < lanes_; ++next)
      running[next] = std::async(std::launch::async, work, next, taskOf(next));
    std::unique_lock lock(mutex);
    hasEnded.wait(lock, [&] { return !ended.empty(); });
    const int64_t number = ended.front();
    ended.pop_front();
    lock.unlock();
    const Outcome outcome = running.extract(number).mapped().get().get();
    for (const std::string& warning : outcome.warnings) {
      if (said_.insert(warning).second) log_.warning(warning);
    }
    take(number, outcome.answer);
  }
}

}  // namespace warpix
