#pragma once

#include <string>
#include <vector>

#include "OpenCL/Kernel.h"

namespace warpix::opencl {

// A parameter as its kernel declares it.
struct KernelParameter {
  enum class Kind { Value, Memory, LocalMemory };

  std::string name;
  std::string type;  // such as "float4" or "uint*"
  Kind kind;
  bool isReadOnly;
};

// For a program from buildUsersProgram().
std::vector<std::string> kernelNamesOf(cl_program program);
std::vector<KernelParameter> parametersOf(const Kernel& kernel);

}  // namespace warpix::opencl
