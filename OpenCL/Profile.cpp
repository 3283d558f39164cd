#include "OpenCL/Profile.h"

#include <fmt/format.h>

#include <functional>

namespace warpix::opencl {

void Profile::add(std::string_view name, Handle<cl_event> event) {
  // Long enough that the oldest command is done by now, so the device is never left idle.
  constexpr size_t mostPending = 4096;
  pending_.emplace_back(&totals_[std::string(name)], std::move(event));
  if (pending_.size() > mostPending) collectOldest();
}

std::string Profile::report() {
  while (!pending_.empty()) collectOldest();
  std::multimap<cl_ulong, std::string, std::greater<>> rows;
  for (const auto& [name, total] : totals_) {
    const auto time = static_cast<double>(total.nanoseconds);
    rows.emplace(total.nanoseconds, fmt::format("\n{:<36} {:>8} {:>12.3f} {:>12.2f}", name, total.count,
                                                time / 1e6, time / 1e3 / static_cast<double>(total.count)));
  }
  std::string table =
      fmt::format("{:<36} {:>8} {:>12} {:>12}", "Device time of", "count", "total ms", "mean us");
  for (const auto& [time, row] : rows) table += row;
  return table;
}

std::map<std::string, double> Profile::takeMilliseconds() {
  while (!pending_.empty()) collectOldest();
  std::map<std::string, double> times;
  for (const auto& [name, total] : totals_) times[name] = static_cast<double>(total.nanoseconds) / 1e6;
  totals_.clear();
  return times;
}

void Profile::collectOldest() {
  const auto [total, owner] = std::move(pending_.front());
  pending_.pop_front();
  cl_event event = owner.get();
  check(clWaitForEvents(1, &event), "clWaitForEvents");
  const auto timeOf = [&](cl_profiling_info moment) {
    return query<cl_ulong>("clGetEventProfilingInfo", clGetEventProfilingInfo, event, moment);
  };
  total->nanoseconds += timeOf(CL_PROFILING_COMMAND_END) - timeOf(CL_PROFILING_COMMAND_START);
  ++total->count;
}

}  // namespace warpix::opencl
