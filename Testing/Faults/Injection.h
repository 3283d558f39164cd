#pragma once

// The tests' side of Faults.h.

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <string>

#include "Testing/Faults/Faults.h"
#include "Testing/Support/RunProgram.h"

namespace warpix::testing {

struct Fault {
  std::string calls;
  int64_t first = 0;
  int status = 0;
  int signal = 0;
  bool persists = false;
};

// The variables for a process that is to meet this fault.
inline std::map<std::string, std::string> withFault(const Fault& fault = {"none"}) {
  const char* sanitizer = std::getenv("ASAN_OPTIONS");
  return {{"LD_PRELOAD", ourProgram("warpix_test_faults.so")},
          {"ASAN_OPTIONS", fmt::format("{}:verify_asan_link_order=0", sanitizer != nullptr ? sanitizer : "")},
          {"WARPIX_TEST_FAULT", fmt::format("{} {} {} {} {:d}", fault.calls, fault.first, fault.status,
                                            fault.signal, fault.persists)}};
}

inline bool showsInjection(const std::string& console) {
  return console.find(injectionNotice) != std::string::npos;
}

// In a process that has the library, with the variable empty.
inline Faults& ownFaults() {
  return *reinterpret_cast<decltype(&warpixTestFaults)>(dlsym(RTLD_DEFAULT, "warpixTestFaults"))();
}

inline std::map<std::string, std::string> withOwnFaults() {
  auto variables = withFault();
  variables["WARPIX_TEST_FAULT"] = "";
  return variables;
}

// Counts the calls afresh. No other thread may be making any.
inline void arm(const Fault& fault) {
  Faults& faults = ownFaults();
  faults.calls.fill('\0');
  fault.calls.copy(faults.calls.data(), faults.calls.size() - 1);
  faults.first = fault.first;
  faults.status = fault.status;
  faults.persists = fault.persists ? 1 : 0;
  faults.counted = 0;
}

}  // namespace warpix::testing
