#include "OpenCL/Kernel.h"

#include <fmt/core.h>

namespace warpix::opencl {

Kernel::Kernel(cl_program program, cl_device_id device, const char* name) : name_(name) {
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateKernel(program, name, &status));
  check(status, "clCreateKernel", name_);
  maxGroupSize_ = query<size_t>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, handle_.get(), device,
                                CL_KERNEL_WORK_GROUP_SIZE);
}

void Kernel::setBuffer(unsigned index, const Buffer* buffer) {
  cl_mem memory = buffer != nullptr ? buffer->handle() : nullptr;
  setBytes(index, sizeof(cl_mem), &memory);
}

void Kernel::setBytes(unsigned index, size_t size, const void* value) {
  const cl_int status = clSetKernelArg(handle_.get(), index, size, value);
  check(status, "clSetKernelArg",
        status == CL_SUCCESS ? std::string() : fmt::format("argument {} of {}", index, name_));
}

}  // namespace warpix::opencl
