#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "OpenCL/Buffer.h"

namespace warpix::opencl {

class JointCall;
struct DeviceInfo;

// The argument for a __local pointer.
struct LocalMemory {
  size_t bytes;
};

// A kernel and its arguments, from Queue::kernel. It does not keep its buffers alive: they must
// last until the launch is enqueued. For one thread at a time.
class Kernel {
 public:
  Kernel() = default;
  Kernel(cl_program program, const DeviceInfo& device, const char* name);

  // An argument is a Buffer, a pointer to one (or null), anything that deviceBufferOf() takes,
  // LocalMemory, or a plain value.
  template <class Arg>
  Kernel& set(unsigned index, const Arg& arg) {
    if constexpr (std::is_same_v<Arg, Buffer>) {
      setBuffer(index, &arg);
    } else if constexpr (std::is_convertible_v<Arg, const Buffer*>) {
      setBuffer(index, arg);
    } else if constexpr (requires { deviceBufferOf(arg); }) {
      setBuffer(index, deviceBufferOf(arg));
    } else if constexpr (std::is_same_v<Arg, LocalMemory>) {
      setBytes(index, std::max(arg.bytes, sizeof(cl_int)), nullptr);  // OpenCL refuses a size of 0
    } else {
      static_assert(std::is_trivially_copyable_v<Arg> && !std::is_pointer_v<Arg>,
                    "A kernel cannot read this");
      static_assert(!std::is_same_v<Arg, bool>, "OpenCL has no bool arguments: pass an int");
      static_assert(!std::is_same_v<Arg, double>, "Not every device has doubles: pass a float");
      setBytes(index, sizeof(Arg), &arg);
    }
    return *this;
  }

  void setBytes(unsigned index, size_t size, const void* value);
  // For a kernel of Common/Compute/Joint.cl, before any argument is set.
  void makeJoint(unsigned ownParameters);

  cl_kernel handle() const { return handle_.get(); }
  // Can be less than the device's limit.
  size_t maxGroupSize() const { return maxGroupSize_; }

 private:
  friend class Queue;
  void setBuffer(unsigned index, const Buffer* buffer);

  void give(unsigned index, size_t size, const void* value) const;

  cl_program program_ = nullptr;
  Handle<cl_kernel> handle_;
  std::shared_ptr<JointCall> joint_;
  std::string name_;
  size_t maxGroupSize_ = 0;
};

}  // namespace warpix::opencl
