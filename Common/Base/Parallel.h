#pragma once

#include <cstdint>
#include <functional>

namespace warpix {

// Runs a job whose parallel loops use at most this many threads; 0 means all cores.
void withThreadLimit(int threads, const std::function<void()>& job);
int threadCount();

// Runs work that is made of many short parallel loops. The job's threads wait for those without sleeping.
void withThreadsAwake(const std::function<void()>& work);

// Calls body(begin, end) on pieces of [0, count) of at least about `grain` items. The cuts vary
// from run to run, so results must not depend on them.
void parallelFor(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

// Calls body(part) for a few equal parts. A part tends to get the same thread in every call, and
// so finds its data in that core's cache.
void parallelParts(int parts, const std::function<void(int)>& body);

// The first item of a part, when `count` items are cut into equal parts.
constexpr int64_t partStart(int64_t count, int64_t parts, int64_t part) { return count * part / parts; }

constexpr int64_t ceilDiv(int64_t count, int64_t step) { return (count + step - 1) / step; }
constexpr int64_t roundUp(int64_t count, int64_t step) { return ceilDiv(count, step) * step; }

}  // namespace warpix
