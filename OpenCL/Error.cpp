#include "OpenCL/Error.h"

#include <CL/cl_ext.h>
#include <fmt/format.h>

namespace warpix::opencl {
namespace {

const char* statusName(cl_int status) {
  // clang-format off
#define WARPIX_NAME(code) case code: return #code;
  switch (status) {
    WARPIX_NAME(CL_DEVICE_NOT_FOUND)
    WARPIX_NAME(CL_DEVICE_NOT_AVAILABLE)
    WARPIX_NAME(CL_COMPILER_NOT_AVAILABLE)
    WARPIX_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    WARPIX_NAME(CL_OUT_OF_RESOURCES)
    WARPIX_NAME(CL_OUT_OF_HOST_MEMORY)
    WARPIX_NAME(CL_PROFILING_INFO_NOT_AVAILABLE)
    WARPIX_NAME(CL_MEM_COPY_OVERLAP)
    WARPIX_NAME(CL_BUILD_PROGRAM_FAILURE)
    WARPIX_NAME(CL_MAP_FAILURE)
    WARPIX_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
    WARPIX_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    WARPIX_NAME(CL_INVALID_VALUE)
    WARPIX_NAME(CL_INVALID_DEVICE_TYPE)
    WARPIX_NAME(CL_INVALID_PLATFORM)
    WARPIX_NAME(CL_INVALID_DEVICE)
    WARPIX_NAME(CL_INVALID_CONTEXT)
    WARPIX_NAME(CL_INVALID_QUEUE_PROPERTIES)
    WARPIX_NAME(CL_INVALID_COMMAND_QUEUE)
    WARPIX_NAME(CL_INVALID_HOST_PTR)
    WARPIX_NAME(CL_INVALID_MEM_OBJECT)
    WARPIX_NAME(CL_INVALID_BINARY)
    WARPIX_NAME(CL_INVALID_BUILD_OPTIONS)
    WARPIX_NAME(CL_INVALID_PROGRAM)
    WARPIX_NAME(CL_INVALID_PROGRAM_EXECUTABLE)
    WARPIX_NAME(CL_INVALID_KERNEL_NAME)
    WARPIX_NAME(CL_INVALID_KERNEL_DEFINITION)
    WARPIX_NAME(CL_INVALID_KERNEL)
    WARPIX_NAME(CL_INVALID_ARG_INDEX)
    WARPIX_NAME(CL_INVALID_ARG_VALUE)
    WARPIX_NAME(CL_INVALID_ARG_SIZE)
    WARPIX_NAME(CL_INVALID_KERNEL_ARGS)
    WARPIX_NAME(CL_INVALID_WORK_DIMENSION)
    WARPIX_NAME(CL_INVALID_WORK_GROUP_SIZE)
    WARPIX_NAME(CL_INVALID_WORK_ITEM_SIZE)
    WARPIX_NAME(CL_INVALID_GLOBAL_OFFSET)
    WARPIX_NAME(CL_INVALID_EVENT_WAIT_LIST)
    WARPIX_NAME(CL_INVALID_EVENT)
    WARPIX_NAME(CL_INVALID_OPERATION)
    WARPIX_NAME(CL_INVALID_BUFFER_SIZE)
    WARPIX_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    WARPIX_NAME(CL_INVALID_PROPERTY)
    WARPIX_NAME(CL_PLATFORM_NOT_FOUND_KHR)
    default: return "an unlisted status";
  }
#undef WARPIX_NAME
  // clang-format on
}

}  // namespace

Error::Error(Cause cause, const std::string& summary, const std::string& detail)
    : std::runtime_error(detail.empty() ? summary : summary + "\n" + detail),
      cause_(cause),
      summaryLength_(summary.size()) {}

void check(cl_int status, const char* call, std::string_view subject) {
  if (status == CL_SUCCESS) return;
  const std::string detail = fmt::format("{}{}{} returned {} ({}).", call, subject.empty() ? "" : " for ",
                                         subject, statusName(status), status);
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
      throw Error(Error::Cause::Memory, "The OpenCL driver refused to allocate memory.", detail);
    case CL_BUILD_PROGRAM_FAILURE:
    case CL_COMPILER_NOT_AVAILABLE:
    case CL_INVALID_BUILD_OPTIONS:
      throw Error(Error::Cause::Build, "An OpenCL program did not build.", detail);
    default:
      throw Error(Error::Cause::Driver, fmt::format("The OpenCL driver reported a problem in {}.", call),
                  detail);
  }
}

}  // namespace warpix::opencl
