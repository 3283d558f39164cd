#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "OpenCL/Buffer.h"
#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Error.h"
#include "OpenCL/Kernel.h"
#include "OpenCL/PinnedRing.h"
#include "OpenCL/ProgramSource.h"

namespace warpix::opencl {

class Context;
class Profile;
class Script;
class Seat;

// A box of bytes in a buffer and on the host. Sizes are bytes, rows and slices; all else is in bytes.
struct Rectangle {
  struct Side {
    size_t offset, rowPitch, slicePitch;
  };
  Range size;
  Side inBuffer, onHost;
};

// The copies in one direction between the host and the device.
struct Traffic {
  int64_t copies = 0, bytes = 0;
};

// One job's commands on a device, which run in order. Any function may throw Error, also for an
// earlier command. For one thread at a time, except that any thread may call kernel().
// With WARPIX_KERNEL_TIMES=1 the log ends with the device time of each kernel.
class Queue {
 public:
  Queue(std::shared_ptr<Context> context, std::shared_ptr<Logger> logger, size_t memoryCap = SIZE_MAX);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  const DeviceInfo& device() const;
  Context& context() const { return *context_; }
  Logger& logger() const { return *logger_; }

  // While it lives, the queue's buffers come from this slab, if that is not null and has room.
  class [[nodiscard]] InSlab {
   public:
    InSlab(Queue& queue, Slab* slab) : queue_(queue), outer_(std::exchange(queue.cutFrom_, slab)) {}
    ~InSlab() { queue_.cutFrom_ = outer_; }
    InSlab(const InSlab&) = delete;
    InSlab& operator=(const InSlab&) = delete;

   private:
    Queue& queue_;
    Slab* outer_;
  };

  // Before a job's first buffer. May wait for `expectedBytes` of the device's memory. Under a memory cap the
  // job stays apart.
  void joinCompany(size_t expectedBytes);
  // The company's while there are other jobs, else one of its own where that pays. May be null.
  Slab* slab();
  bool isShared(const Slab* slab) const { return slab != nullptr && slab == sharedSlab_.get(); }
  // The joint kernels that `work` launches share their launches with the company's other jobs, up to the
  // first command of another kind.
  void shareLaunches(const std::function<void()>& work);

  Buffer allocate(size_t bytes);
  size_t availableMemory() const { return budget_.available(); }
  size_t largestBuffer() const;

  // These four wait, so the host memory is free for other use on return.
  void write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset = 0);
  void read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset = 0);
  void write(const Buffer& buffer, const std::byte* host, const Rectangle& box);
  void read(const Buffer& buffer, std::byte* host, const Rectangle& box);
  // The same for whole images, which may pass through a PinnedRing.
  void write(const Buffer& buffer, std::span<const std::byte> bytes, size_t offset, HostCopy copyOnHost);
  void read(const Buffer& buffer, std::span<std::byte> bytes, size_t offset, HostCopy copyOnHost);
  void zero(const Buffer& buffer);
  void copy(const Buffer& from, const Buffer& to);
  // As write(), with `from` in the host's place.
  void copy(const Buffer& from, const Buffer& to, const Rectangle& box);

  const Traffic& uploads() const { return uploads_; }
  const Traffic& downloads() const { return downloads_; }
  int64_t launchCount() const { return launchCount_; }

  Kernel kernel(const ProgramSource& source, const char* name);

  // Rounds `global` up to whole groups, so the kernel must guard its edges. A `local` of {} leaves
  // the groups to the driver. Work is empty, and nothing happens, if `global` is 0 on the first
  // axis, before a used axis, or on an axis where `local` is above 1. A launch with more `work`
  // than the device's LaunchLimit goes in parts, each with an offset.
  void launch(const Kernel& kernel, Range global, Range local, double work = 0);

  void finish();

  // For benchmarks: the device time of each kernel since the last call. Empty without WARPIX_KERNEL_TIMES=1.
  std::map<std::string, double> takeMilliseconds();

 private:
  void performScript();
  void runRound(const Script& round);
  void beforeWaiting();
  template <class Call>
  void enqueue(const char* callName, std::string_view name, Call call, auto... arguments);
  std::optional<PinnedRing> ringFor(size_t bytes);
  template <class Call>
  PinnedRing::Bus busOf(const char* callName, const char* name, Call call, const Buffer& buffer,
                        size_t offset);

  std::shared_ptr<Context> context_;
  std::shared_ptr<Logger> logger_;
  MemoryBudget budget_;
  std::unique_ptr<Profile> profile_;
  bool isCapped_, sharesWorkbench_;
  std::shared_ptr<Workbench> workbench_;
  Traffic uploads_, downloads_;
  int64_t launchCount_ = 0;
  std::shared_ptr<Slab> sharedSlab_;
  Slab* cutFrom_ = nullptr;
  std::unique_ptr<Seat> seat_;
  std::unique_ptr<Script> script_;  // while launches are written down
  bool isIdle_ = true;
};

}  // namespace warpix::opencl
