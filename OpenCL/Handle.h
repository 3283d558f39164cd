#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "OpenCL/Error.h"

namespace warpix::opencl {

struct Release {
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
};

// Owns an OpenCL object, such as a cl_mem.
template <class Object>
using Handle = std::unique_ptr<std::remove_pointer_t<Object>, Release>;

// Calls one of the clCreate... functions, whose last parameter receives the status.
template <class Function, class... Args>
auto create(const char* call, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  Handle<decltype(function(args..., &status))> handle(function(args..., &status));
  check(status, call);
  return handle;
}

// Calls one of the clGet...Info functions, whose last three parameters receive the answer.
template <class T, class Function, class... Args>
T query(const char* call, Function function, Args... args) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    check(function(args..., 0, nullptr, &size), call);
    value.resize(size);
    if (size > 0) check(function(args..., size, value.data(), nullptr), call);
    // Drivers pad names with spaces, and end all text with a null.
    constexpr std::string_view padding(" \n\0", 3);
    value.erase(value.find_last_not_of(padding) + 1);
    value.erase(0, value.find_first_not_of(padding));
  } else {
    check(function(args..., sizeof(T), &value, nullptr), call);
  }
  return value;
}

}  // namespace warpix::opencl
