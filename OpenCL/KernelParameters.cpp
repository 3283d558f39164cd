#include "OpenCL/KernelParameters.h"

#include <sstream>

namespace warpix::opencl {
namespace {

template <class T>
T ask(const Kernel& kernel, cl_uint index, cl_kernel_arg_info what) {
  return query<T>("clGetKernelArgInfo", clGetKernelArgInfo, kernel.handle(), index, what);
}

KernelParameter::Kind kindIn(cl_kernel_arg_address_qualifier space) {
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) return KernelParameter::Kind::Value;
  return space == CL_KERNEL_ARG_ADDRESS_LOCAL ? KernelParameter::Kind::LocalMemory
                                              : KernelParameter::Kind::Memory;
}

}  // namespace

std::vector<std::string> kernelNamesOf(cl_program program) {
  if (query<size_t>("clGetProgramInfo", clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS) == 0) return {};
  std::istringstream list(
      query<std::string>("clGetProgramInfo", clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES));
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ';');) names.push_back(name);
  return names;
}

std::vector<KernelParameter> parametersOf(const Kernel& kernel) {
  const auto count = query<cl_uint>("clGetKernelInfo", clGetKernelInfo, kernel.handle(), CL_KERNEL_NUM_ARGS);
  std::vector<KernelParameter> parameters;
  for (cl_uint index = 0; index < count; ++index) {
    const auto space = ask<cl_kernel_arg_address_qualifier>(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    const auto qualifiers = ask<cl_kernel_arg_type_qualifier>(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
    parameters.push_back(
        {ask<std::string>(kernel, index, CL_KERNEL_ARG_NAME),
         ask<std::string>(kernel, index, CL_KERNEL_ARG_TYPE_NAME), kindIn(space),
         space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0});
  }
  return parameters;
}

}  // namespace warpix::opencl
