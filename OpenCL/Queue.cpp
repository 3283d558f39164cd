#include "OpenCL/Queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "OpenCL/Company.h"
#include "OpenCL/Context.h"
#include "OpenCL/DriverGuards.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Profile.h"
#include "OpenCL/SizeText.h"
#include "OpenCL/Workbench.h"

namespace warpix::opencl {
namespace {

// Drivers grant more than they have and complain later, and need some of the memory themselves.
size_t usableMemory(const DeviceInfo& device) { return device.globalMemory / 10 * 9; }

bool wantsKernelTimes() {
  const char* value = std::getenv("WARPIX_KERNEL_TIMES");
  return value != nullptr && std::string_view(value) == "1";
}

// Not an Error: a fall-back would hide the caller's mistake.
void requireInside(const Buffer& buffer, size_t offset, size_t bytes) {
  if (offset <= buffer.size() && bytes <= buffer.size() - offset) return;
  throw std::out_of_range(fmt::format("{} bytes at {} exceed a buffer of {}.", bytes, offset, buffer.size()));
}

void count(Traffic& traffic, size_t bytes) {
  ++traffic.copies;
  traffic.bytes += static_cast<int64_t>(bytes);
}

size_t bytesIn(const Rectangle& box) { return box.size[0] * box.size[1] * box.size[2]; }

cl_mem wholeAllocation(const Buffer& buffer) {
  if (buffer.piece() != nullptr) throw std::logic_error("A slab's buffers have no rectangles.");
  return buffer.allocation();
}

// Some drivers hold each part of an origin to its pitch, so a plain offset will not do.
Range originOf(const Rectangle::Side& side) {
  const size_t inSlice = side.offset % side.slicePitch;
  return {inSlice % side.rowPitch, inSlice / side.rowPitch, side.offset / side.slicePitch};
}

// 0 for empty work.
cl_uint countAxes(const Range& global, const Range& local) {
  cl_uint axes = 0;
  while (axes < global.size() && global[axes] > 0) ++axes;
  for (size_t axis = axes; axis < global.size(); ++axis) {
    if (global[axis] > 0 || local[axis] > 1) return 0;
  }
  return axes;
}

// To the first group of the next part. False after the last.
bool advance(Range& first, const Range& part, const Range& groups) {
  for (size_t axis = 0; axis < first.size(); ++axis) {
    first[axis] += part[axis];
    if (first[axis] < groups[axis]) return true;
    first[axis] = 0;
  }
  return false;
}

}  // namespace

Queue::Queue(std::shared_ptr<Context> context, std::shared_ptr<Logger> logger, size_t memoryCap)
    : context_(std::move(context)),
      logger_(std::move(logger)),
      budget_(std::min(memoryCap, usableMemory(device()))),
      profile_(wantsKernelTimes() ? std::make_unique<Profile>() : nullptr),
      isCapped_(memoryCap != SIZE_MAX),
      sharesWorkbench_(!profile_ && memoryCap == SIZE_MAX) {
  requireDriversAlive();
  context_->attach(logger_);
  if (sharesWorkbench_) workbench_ = context_->takeWorkbench();
  if (workbench_) return;
  // Spares count against no budget, so there are none under a cap. A CPU's memory is the host's to keep.
  const size_t spareBytes =
      memoryCap == SIZE_MAX ? std::min<size_t>(device().globalMemory / 64, device().isGpu ? 1 << 30 : 1 << 24)
                            : 0;
  const cl_command_queue_properties properties = profile_ ? CL_QUEUE_PROFILING_ENABLE : 0;
  workbench_ = std::make_shared<Workbench>(
      create("clCreateCommandQueue", clCreateCommandQueue, context_->handle(), device().handle, properties),
      spareBytes);
}

Queue::~Queue() {
  try {
    finish();  // a driver that is still at work when the process ends can crash
    if (profile_) logger_->write(profile_->report());
    if (sharesWorkbench_) context_->leaveWorkbench(workbench_);
  } catch (const std::exception& error) {
    logger_->write(error.what());
  }
}

// Every clEnqueue function begins with the queue, and ends with the events.
template <class Call>
void Queue::enqueue(const char* callName, std::string_view name, Call call, auto... arguments) {
  requireDriversAlive();
  performScript();
  isIdle_ = false;
  cl_event event = nullptr;
  const cl_int status = call(workbench_->queue(), arguments..., 0, nullptr, profile_ ? &event : nullptr);
  Handle<cl_event> owner(event);
  // The next job should find neither a spoilt queue nor spares that fill the device.
  if (status != CL_SUCCESS) sharesWorkbench_ = false;
  check(status, callName, name);
  if (profile_) profile_->add(name, std::move(owner));
}

const DeviceInfo& Queue::device() const { return context_->device(); }

size_t Queue::largestBuffer() const { return std::min(device().maxAllocation, budget_.limit()); }

Buffer Queue::allocate(size_t bytes) {
  if (bytes == 0) return {};
  if (bytes > availableMemory()) {
    throw Error(
        Error::Cause::Memory,
        fmt::format(
            "A buffer of {} does not fit in the device's memory, where {} of the allowed {} are free.",
            sizeText(bytes), sizeText(availableMemory()), sizeText(budget_.limit())));
  }
  if (bytes > device().maxAllocation) {
    throw Error(Error::Cause::Memory,
                fmt::format("A buffer of {} exceeds the {} of memory that the device allows for one.",
                            sizeText(bytes), sizeText(device().maxAllocation)));
  }
  if (const auto piece = cutFrom_ != nullptr ? cutFrom_->cut(bytes) : nullptr)
    return {cutFrom_->handle(), {workbench_, bytes, piece}, budget_.claim(bytes)};
  Handle<cl_mem> memory = workbench_->takeSpare(bytes);
  if (!memory)
    memory = create("clCreateBuffer", clCreateBuffer, context_->handle(), CL_MEM_READ_WRITE, bytes, nullptr);
  return {memory.release(), {workbench_, bytes, nullptr}, budget_.claim(bytes)};
}

void Queue::write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset) {
  requireInside(buffer, offset, bytes.size());
  if (bytes.empty()) return;
  count(uploads_, bytes.size());
  beforeWaiting();
  enqueue("clEnqueueWriteBuffer", "(upload)", clEnqueueWriteBuffer, buffer.allocation(), CL_TRUE,
          buffer.offset() + offset, bytes.size(), bytes.data());
}

void Queue::read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset) {
  requireInside(buffer, offset, bytes.size());
  if (bytes.empty()) return;
  count(downloads_, bytes.size());
  beforeWaiting();
  enqueue("clEnqueueReadBuffer", "(download)", clEnqueueReadBuffer, buffer.allocation(), CL_TRUE,
          buffer.offset() + offset, bytes.size(), bytes.data());
}

void Queue::write(const Buffer& buffer, const std::byte* host, const Rectangle& box) {
  if (bytesIn(box) == 0) return;
  count(uploads_, bytesIn(box));
  beforeWaiting();
  enqueue("clEnqueueWriteBufferRect", "(upload)", clEnqueueWriteBufferRect, wholeAllocation(buffer), CL_TRUE,
          originOf(box.inBuffer).data(), originOf(box.onHost).data(), box.size.data(), box.inBuffer.rowPitch,
          box.inBuffer.slicePitch, box.onHost.rowPitch, box.onHost.slicePitch, host);
}

void Queue::read(const Buffer& buffer, std::byte* host, const Rectangle& box) {
  if (bytesIn(box) == 0) return;
  count(downloads_, bytesIn(box));
  beforeWaiting();
  enqueue("clEnqueueReadBufferRect", "(download)", clEnqueueReadBufferRect, wholeAllocation(buffer), CL_TRUE,
          originOf(box.inBuffer).data(), originOf(box.onHost).data(), box.size.data(), box.inBuffer.rowPitch,
          box.inBuffer.slicePitch, box.onHost.rowPitch, box.onHost.slicePitch, host);
}

void Queue::copy(const Buffer& from, const Buffer& to) {
  requireInside(to, 0, from.size());
  if (from.size() == 0) return;
  enqueue("clEnqueueCopyBuffer", "(copy)", clEnqueueCopyBuffer, from.allocation(), to.allocation(),
          from.offset(), to.offset(), from.size());
}

void Queue::copy(const Buffer& from, const Buffer& to, const Rectangle& box) {
  if (bytesIn(box) == 0) return;
  const Rectangle::Side &source = box.onHost, &target = box.inBuffer;
  enqueue("clEnqueueCopyBufferRect", "(copy)", clEnqueueCopyBufferRect, wholeAllocation(from),
          wholeAllocation(to), originOf(source).data(), originOf(target).data(), box.size.data(),
          source.rowPitch, source.slicePitch, target.rowPitch, target.slicePitch);
}

// A CPU's buffers are host memory already.
std::optional<PinnedRing> Queue::ringFor(size_t bytes) {
  return device().isGpu ? PinnedRing::borrow(context_->handle(), workbench_->queue(), bytes) : std::nullopt;
}

template <class Call>
PinnedRing::Bus Queue::busOf(const char* callName, const char* name, Call call, const Buffer& buffer,
                             size_t offset) {
  offset += buffer.offset();
  const auto start = [=, this, memory = buffer.allocation()](std::span<std::byte> slot, size_t further) {
    enqueue(callName, name, call, memory, CL_FALSE, offset + further, slot.size(), slot.data());
    check(clFlush(workbench_->queue()), "clFlush");
  };
  return {start, [this] { finish(); }};
}

void Queue::write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset,
                  HostCopy copyOnHost) {
  requireInside(buffer, offset, bytes.size());
  std::optional<PinnedRing> ring = ringFor(bytes.size());
  if (!ring) return write(buffer, bytes, offset);
  count(uploads_, bytes.size());
  std::move(*ring).send(
      bytes, busOf("clEnqueueWriteBuffer", "(upload)", clEnqueueWriteBuffer, buffer, offset), copyOnHost);
}

void Queue::read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset, HostCopy copyOnHost) {
  requireInside(buffer, offset, bytes.size());
  std::optional<PinnedRing> ring = ringFor(bytes.size());
  if (!ring) return read(buffer, bytes, offset);
  count(downloads_, bytes.size());
  std::move(*ring).receive(
      bytes, busOf("clEnqueueReadBuffer", "(download)", clEnqueueReadBuffer, buffer, offset), copyOnHost);
}

void Queue::zero(const Buffer& buffer) {
  if (buffer.size() == 0) return;
  const cl_uint pattern = 0;
  const size_t patternSize = buffer.size() % sizeof(pattern) == 0 ? sizeof(pattern) : 1;
  enqueue("clEnqueueFillBuffer", "(zero)", clEnqueueFillBuffer, buffer.allocation(), &pattern, patternSize,
          buffer.offset(), buffer.size());
}

Kernel Queue::kernel(const ProgramSource& source, const char* name) {
  return {context_->program(source, *logger_), device(), name};
}

void Queue::launch(const Kernel& kernel, Range global, Range local, double work) {
  const cl_uint axes = countAxes(global, local);
  if (axes == 0) return;
  const bool hasGroups = local != Range{};
  Range groups{1, 1, 1};
  size_t groupSize = 1;
  for (cl_uint axis = 0; axis < axes; ++axis) {
    local[axis] = std::max<size_t>(local[axis], 1);
    groups[axis] = (global[axis] + local[axis] - 1) / local[axis];
    groupSize *= local[axis];
  }
  if (JointCall* call = kernel.joint_.get()) {
    call->noteLaunch(groups[0], local[0], device().isGpu);
    if (script_ && call->isAllIn(sharedSlab_.get())) return script_->add(*call);
    kernel.give(call->indexOf(PlacesParameter), sizeof(call->places()), &call->places());
  }
  const Range part = device().launchLimit.partOf(groups, groupSize, work);
  Range first{};
  do {
    Range offset{}, size{};
    for (cl_uint axis = 0; axis < axes; ++axis) {
      offset[axis] = first[axis] * local[axis];
      size[axis] = std::min(part[axis], groups[axis] - first[axis]) * local[axis];
    }
    enqueue("clEnqueueNDRangeKernel", kernel.name_, clEnqueueNDRangeKernel, kernel.handle_.get(), axes,
            first == Range{} ? nullptr : offset.data(), size.data(), hasGroups ? local.data() : nullptr);
    ++launchCount_;
    // A driver may time all that it is handed at once.
    if (work > device().launchLimit.work / 8) check(clFlush(workbench_->queue()), "clFlush");
  } while (advance(first, part, groups));
}

std::map<std::string, double> Queue::takeMilliseconds() {
  return profile_ ? profile_->takeMilliseconds() : std::map<std::string, double>{};
}

void Queue::finish() {
  requireDriversAlive();
  performScript();
  const auto retired = workbench_->takeRetired();
  check(clFinish(workbench_->queue()), "clFinish");
  isIdle_ = true;
}

}  // namespace warpix::opencl
