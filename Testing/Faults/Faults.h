#pragma once

// warpix_test_faults.so is preloaded into a process, stands between it and the OpenCL and file calls, and
// makes chosen ones go wrong. A test in that process steers it through this struct, and any other by
// WARPIX_TEST_FAULT="CALLS FIRST STATUS SIGNAL PERSISTS".

#include <array>
#include <atomic>
#include <cstdint>

namespace warpix::testing {

struct Faults {
  // The start of the names of the calls that count: "cl", "clBuildProgram", "file" or "file.write".
  std::array<char, 64> calls{};
  int64_t first = 0;  // the number of the call that goes wrong, from 1; 0 is none
  int status = 0;     // what it gives: an OpenCL status, or errno
  int signal = 0;     // or else what the process is sent before it
  int persists = 0;   // all later calls go wrong too

  std::atomic<int64_t> counted = 0;
  std::atomic<int64_t> liveObjects = 0;  // of OpenCL
};

// On stderr, if the fault came from the variable and was reached.
constexpr const char* injectionNotice = "A fault is injected into";

}  // namespace warpix::testing

extern "C" [[gnu::visibility("default")]] warpix::testing::Faults* warpixTestFaults();
