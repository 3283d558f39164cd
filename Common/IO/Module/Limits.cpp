#include "Common/IO/Module/Limits.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <thread>

namespace warpix::formats {
namespace {

constexpr size_t mebibyte = 1 << 20;
constexpr size_t threadStack = mebibyte;  // OpenJPEG starts a thread for each core
constexpr size_t slowestBytesPerSecond = mebibyte / 2;

size_t memory = 0, seconds = 0;

void limit(int resource, rlim_t most) {
  rlimit limits{};
  getrlimit(resource, &limits);
  limits.rlim_cur = std::min(most, limits.rlim_max);
  setrlimit(resource, &limits);
}

void widen(size_t moreMemory, size_t bytesOfWork) {
  limit(RLIMIT_DATA, memory += moreMemory);
  limit(RLIMIT_CPU, seconds += bytesOfWork / slowestBytesPerSecond);
}

}  // namespace

void prepareLimits() {
  prctl(PR_SET_DUMPABLE, 0);           // no core file
  limit(RLIMIT_FSIZE, RLIM_INFINITY);  // the host checks for room, under the limit that it has by then
  pthread_attr_t threads;
  pthread_attr_init(&threads);
  pthread_attr_setstacksize(&threads, threadStack);
  pthread_setattr_default_np(&threads);
}

// Parsed tags take tens of times their size.
void limitToFile(size_t bytes) {
  static const size_t base = 128 * mebibyte + 4 * threadStack * std::thread::hardware_concurrency();
  memory = base;
  seconds = std::clock() / CLOCKS_PER_SEC + 3;
  widen(40 * std::min(bytes, 64 * mebibyte) + 4 * bytes, bytes);
}

// JPEG 2000 keeps several integers for each byte of pixels.
void allowFor(size_t bytes) { widen(16 * bytes, bytes); }

}  // namespace warpix::formats
