#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "OpenCL/Handle.h"

namespace warpix::opencl {

// Adds up the device time of a queue's commands, by name.
class Profile {
 public:
  void add(std::string_view name, Handle<cl_event> event);

  // Waits for the commands. A table with the dearest first.
  std::string report();
  // Waits for the commands, and starts afresh.
  std::map<std::string, double> takeMilliseconds();

 private:
  struct Total {
    size_t count = 0;
    cl_ulong nanoseconds = 0;
  };

  void collectOldest();

  std::map<std::string, Total> totals_;
  std::deque<std::pair<Total*, Handle<cl_event>>> pending_;
};

}  // namespace warpix::opencl
