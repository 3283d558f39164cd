#include "Common/Parallel.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace warpix {

void withThreadLimit(int threads, const std::function<void()>& job) {
  if (threads <= 0 || threads >= threadCount()) {
    job();
    return;
  }
  tbb::task_arena(threads).execute(job);
}

int threadCount() { return tbb::this_task_arena::max_concurrency(); }

void parallelFor(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  using Range = tbb::blocked_range<int64_t>;
  tbb::parallel_for(Range(0, count, std::max<int64_t>(grain, 1)),
                    [&](const Range& range) { body(range.begin(), range.end()); });
}

void parallelParts(int parts, const std::function<void(int)>& body) {
  if (parts == 1) {
    body(0);
    return;
  }
  tbb::parallel_for(0, parts, body, tbb::static_partitioner());
}

}  // namespace warpix
