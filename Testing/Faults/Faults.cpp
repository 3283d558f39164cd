#include "Testing/Faults/Faults.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string_view>

namespace {

warpix::testing::Faults faults;

const bool isSetByVariable = [] {
  const char* text = std::getenv("WARPIX_TEST_FAULT");
  std::istringstream words(text != nullptr ? text : "");
  std::string calls;
  const bool isSet =
      static_cast<bool>(words >> calls >> faults.first >> faults.status >> faults.signal >> faults.persists);
  calls.copy(faults.calls.data(), faults.calls.size() - 1);
  unsetenv("WARPIX_TEST_FAULT");  // drivers start programs of their own
  return isSet;
}();

bool goesWrong(const char* call) {
  if (!std::string_view(call).starts_with(faults.calls.data())) return false;
  const int64_t number = ++faults.counted;
  if (faults.first == 0 || number < faults.first || (number > faults.first && faults.persists == 0))
    return false;
  if (isSetByVariable && number == faults.first)
    std::fprintf(stderr, "%s %s.\n", warpix::testing::injectionNotice, call);
  if (faults.signal == 0) return true;
  kill(getpid(), faults.signal);
  usleep(50'000);  // lets it arrive just here
  return false;
}

template <class Function, class... Args>
auto create(const char* call, Function* real, cl_int* status, Args... args) {
  decltype(real(args..., status)) object = nullptr;
  if (!goesWrong(call)) {
    object = real(args..., status);
  } else if (status != nullptr) {
    *status = faults.status;
  }
  if (object != nullptr) ++faults.liveObjects;
  return object;
}

template <class Result>
Result refusal(Result result) {
  errno = faults.status;
  return result;
}

}  // namespace

warpix::testing::Faults* warpixTestFaults() { return &faults; }

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))
#define CALL(name, ...) goesWrong(#name) ? faults.status : REAL(name)(__VA_ARGS__)
#define CREATE(name, ...) create(#name, REAL(name), status, __VA_ARGS__)
#define RELEASE(name, Object) \
  cl_int name(Object object) { return --faults.liveObjects, REAL(name)(object); }
#define QUERY(name, Object)                                                          \
  cl_int name(Object object, cl_uint what, size_t room, void* value, size_t* size) { \
    return CALL(name, object, what, room, value, size);                              \
  }
#define QUERY_ON_DEVICE(name, Object)                                                                     \
  cl_int name(Object object, cl_device_id device, cl_uint what, size_t room, void* value, size_t* size) { \
    return CALL(name, object, device, what, room, value, size);                                           \
  }
#define EVENTS cl_uint waits, const cl_event *waitList, cl_event *event
#define ENQUEUE(name, ...) CALL(name, queue, __VA_ARGS__, waits, waitList, event)

#pragma GCC visibility push(default)
extern "C" {

QUERY(clGetPlatformInfo, cl_platform_id)
QUERY(clGetDeviceInfo, cl_device_id)
QUERY(clGetProgramInfo, cl_program)
QUERY_ON_DEVICE(clGetProgramBuildInfo, cl_program)
QUERY_ON_DEVICE(clGetKernelWorkGroupInfo, cl_kernel)

RELEASE(clReleaseCommandQueue, cl_command_queue)
RELEASE(clReleaseContext, cl_context)
RELEASE(clReleaseKernel, cl_kernel)
RELEASE(clReleaseMemObject, cl_mem)
RELEASE(clReleaseProgram, cl_program)

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return CALL(clGetPlatformIDs, room, platforms, count);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                      cl_uint* count) {
  return CALL(clGetDeviceIDs, platform, type, room, devices, count);
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* status) {
  return CREATE(clCreateContext, properties, count, devices, notify, data);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
  return CREATE(clCreateCommandQueue, context, device, properties);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return CREATE(clCreateBuffer, context, flags, size, host);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* status) {
  return CREATE(clCreateProgramWithSource, context, count, texts, lengths);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* status) {
  return CREATE(clCreateProgramWithBinary, context, count, devices, lengths, binaries, statuses);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  return CALL(clBuildProgram, program, count, devices, options, notify, data);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return CREATE(clCreateKernel, program, name);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return CALL(clSetKernelArg, kernel, index, size, value);
}

cl_int clFlush(cl_command_queue queue) { return CALL(clFlush, queue); }
cl_int clFinish(cl_command_queue queue) { return CALL(clFinish, queue); }

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* global, const size_t* local, EVENTS) {
  return ENQUEUE(clEnqueueNDRangeKernel, kernel, axes, offset, global, local);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* host, EVENTS) {
  return ENQUEUE(clEnqueueReadBuffer, buffer, blocks, offset, size, host);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* host, EVENTS) {
  return ENQUEUE(clEnqueueWriteBuffer, buffer, blocks, offset, size, host);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t fromOffset, size_t toOffset,
                           size_t size, EVENTS) {
  return ENQUEUE(clEnqueueCopyBuffer, from, to, fromOffset, toOffset, size);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t patternSize,
                           size_t offset, size_t size, EVENTS) {
  return ENQUEUE(clEnqueueFillBuffer, buffer, pattern, patternSize, offset, size);
}

char* mkdtemp(char* name) noexcept {
  return goesWrong("file.write.mkdtemp") ? refusal<char*>(nullptr) : REAL(mkdtemp)(name);
}

int fallocate(int file, int mode, off_t offset, off_t size) {
  return goesWrong("file.write.fallocate") ? refusal(-1) : REAL(fallocate)(file, mode, offset, size);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return goesWrong("file.write.pwrite") ? refusal(-1) : REAL(pwrite)(file, bytes, size, offset);
}

int linkat(int fromFolder, const char* from, int toFolder, const char* to, int flags) noexcept {
  return goesWrong("file.write.linkat") ? refusal(-1) : REAL(linkat)(fromFolder, from, toFolder, to, flags);
}

int rename(const char* from, const char* to) noexcept {
  return goesWrong("file.rename") ? refusal(-1) : REAL(rename)(from, to);
}
}
#pragma GCC visibility pop
