#pragma once

#include "Components/Quality/ComparedPair.h"
#include "Jobs/Report/Report.h"
#include "OpenCL/MemoryGate.h"

namespace warpix {

// A report's inputs, read and placed as its transform sees them.
struct RegisteredPair : ComparedPair {
  // Throws Error.
  RegisteredPair(const ReportInputs& report, Log& log);

  std::string fixedName, maskName;  // for messages
  Matrix headerDirection;           // the fixed image's, even where the transform ignores it
  std::vector<std::string> warnings;

 private:
  std::unique_ptr<opencl::MemoryGate::Pass> admitted_;  // among the other jobs of a cohort
};

}  // namespace warpix
