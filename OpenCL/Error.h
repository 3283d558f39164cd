#pragma once

#include <CL/cl.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace warpix::opencl {

// Work that a device cannot do. what() adds the driver's own words to the summary.
class Error : public std::runtime_error {
 public:
  enum class Cause { NoDevice, Memory, Build, Driver };

  Error(Cause cause, const std::string& summary, const std::string& detail = {});

  Cause cause() const { return cause_; }
  // Whole sentences without the words "fail" and "error", which callers of elastix search for.
  std::string_view summary() const { return {what(), summaryLength_}; }

 private:
  Cause cause_;
  size_t summaryLength_;
};

// The status of every API call passes through here. Throws Error unless it is CL_SUCCESS.
void check(cl_int status, const char* call, std::string_view subject = {});

}  // namespace warpix::opencl
