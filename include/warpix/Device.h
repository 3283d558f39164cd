#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// The headers in this folder are the public C++ interface, but for what is in namespace detail. A function
// that cannot do its work throws std::runtime_error, whose text gives the cause and the remedy.
namespace warpix {

namespace detail {
struct Access;
struct DeviceState;
}  // namespace detail

// Copies between the host and an OpenCL device.
struct Transfers {
  int64_t uploads = 0;
  int64_t downloads = 0;
  int64_t uploadedBytes = 0;
  int64_t downloadedBytes = 0;
};

// A queue on an OpenCL device, or the native back end. Work runs in the order in which it was asked for.
// Copies share the queue. A Device and all that is on it are for one thread at a time.
class Device {
 public:
  // A new queue. `choice` is auto, native, gpu[:ID] or opencl-cpu[:ID]; without one, WARPIX_DEVICE decides.
  // auto is the best GPU, else the native back end. Any other choice that cannot be met throws.
  explicit Device(const std::string& choice = "");

  // What this machine has, such as {"gpu:0", "opencl-cpu:0", "native"}.
  static std::vector<std::string> choices();

  std::string name() const;
  bool isNative() const;

  // Waits for the work so far. Reading a result does that by itself.
  void finish() const;
  // Since the queue was made. Natively there are none.
  Transfers transfers() const;

  // Whether both are the same queue.
  bool operator==(const Device&) const = default;

 private:
  friend detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace warpix
