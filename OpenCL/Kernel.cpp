#include "OpenCL/Kernel.h"

#include <fmt/format.h>

#include "OpenCL/DeviceInfo.h"
#include "OpenCL/JointCall.h"

namespace warpix::opencl {

Kernel::Kernel(cl_program program, const DeviceInfo& device, const char* name)
    : program_(program), name_(name) {
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateKernel(program, name, &status));
  check(status, "clCreateKernel", name_);
  const auto own = query<size_t>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, handle_.get(),
                                 device.handle, CL_KERNEL_WORK_GROUP_SIZE);
  maxGroupSize_ = std::min(own, device.maxGroupSize);
}

void Kernel::setBuffer(unsigned index, const Buffer* buffer) {
  if (joint_) joint_->noteBuffer(index, buffer);
  cl_mem memory = buffer != nullptr ? buffer->allocation() : nullptr;
  if (buffer != nullptr && buffer->piece() != nullptr) {
    if (!joint_) throw std::logic_error(name_ + " is no joint kernel, and cannot reach into a slab.");
    give(joint_->indexOf(SlabParameter), sizeof(cl_mem), &memory);
    memory = nullptr;
  }
  give(index, sizeof(cl_mem), &memory);
}

void Kernel::setBytes(unsigned index, size_t size, const void* value) {
  if (joint_) joint_->noteBytes(index, size, value);
  give(index, size, value);
}

void Kernel::makeJoint(unsigned ownParameters) {
  joint_ = std::make_shared<JointCall>(program_, name_, ownParameters);
  set(joint_->indexOf(SlabParameter), nullptr).set(joint_->indexOf(RowsParameter), nullptr);
  set(joint_->indexOf(FirstWordParameter), 0).set(joint_->indexOf(RowLengthParameter), 0);
}

void Kernel::give(unsigned index, size_t size, const void* value) const {
  const cl_int status = clSetKernelArg(handle_.get(), index, size, value);
  check(status, "clSetKernelArg",
        status == CL_SUCCESS ? std::string() : fmt::format("argument {} of {}", index, name_));
}

}  // namespace warpix::opencl
