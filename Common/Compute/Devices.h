#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "Common/Compute/Backend.h"
#include "Common/Compute/DeviceControls.h"

namespace warpix {

class Log;

namespace opencl {
class Error;
}

// A job's choice of device, and its fall-back to the CPU. For one thread at a time.
// Under WARPIX_REQUIRE_DEVICE=1 every fall-back throws Error instead.
class Devices {
 public:
  // Starts to open the device in the background, so construct this before reading the images.
  // Throws Error for a malformed memory cap.
  Devices(Log& log, const DeviceRequest& request);
  Devices(const Devices&) = delete;
  Devices& operator=(const Devices&) = delete;

  // The first call waits for the device, and says which it is or why there is none.
  Backend& preferred();
  Backend& native() { return *native_; }

  // Runs the work on the preferred back end and, if the device gives up, again natively. So the work
  // must start from what the host has. `part` begins a sentence in the log: "The result image".
  void run(std::string_view part, const std::function<void(Backend&)>& work);
  void runNatively(std::string_view part, const std::function<void(Backend&)>& work);
  void noteWork(std::string_view part, const std::string& backendName);
  // The names of those that have done any work, joined by " and ".
  const std::string& used() const { return used_; }

 private:
  Backend& awaitDevice();
  void explainAbsence(const opencl::Error& problem);
  void explainFallBack(std::string_view part, const opencl::Error& problem);
  std::string pointerToDetails() const;

  Log& log_;
  DeviceControls controls_;
  std::shared_ptr<opencl::Logger> openclLog_;
  std::unique_ptr<Backend> native_;
  std::unique_ptr<Backend> device_;
  std::shared_future<void> opening_;  // its destructor waits for the thread, which uses the members above
  Backend* preferred_ = nullptr;
  std::string used_;
};

// The text of `warpix devices`: every device, and the one that a job would use.
std::string describeDevices(const std::optional<std::string>& device);

}  // namespace warpix
