#pragma once

#include <memory>
#include <optional>
#include <string>

namespace warpix {

namespace opencl {
class Logger;
struct DeviceInfo;
}  // namespace opencl

// What a job's command line and parameter file say about devices.
struct DeviceRequest {
  std::optional<std::string> device{};  // --device; wins over WARPIX_DEVICE, which wins over the two keys
  std::optional<std::string> type{};    // OpenCLDeviceType
  std::optional<int> id{};              // OpenCLDeviceID
  bool isSmallJob = false;              // too small to repay starting a GPU that nobody asked for
  std::shared_ptr<opencl::Logger> logger{};  // without one, that of CreateOpenCLLogger, if any
};

// A request and the WARPIX_* variables, read together.
struct DeviceControls {
  enum class Choice { None, Auto, Native, OpenCL, Malformed };

  // Throws Error for a malformed memory cap.
  explicit DeviceControls(const DeviceRequest& request);

  bool isAnySet() const { return choice != Choice::None || requiresDevice || deviceMemory || hostMemory; }
  bool isAutomatic() const { return choice == Choice::None || choice == Choice::Auto; }

  // The device for any choice but Native. Throws opencl::Error if there is none.
  opencl::DeviceInfo select(opencl::Logger& logger) const;

  Choice choice = Choice::None;
  std::string origin;  // the choice as the user wrote it, such as "WARPIX_DEVICE=gpu:1"
  std::string type = "GPU";
  int id = -1;
  bool requiresDevice = false;
  std::optional<size_t> deviceMemory;
  std::optional<size_t> hostMemory;
  std::string warning;  // about a control that is ignored
};

}  // namespace warpix
