#pragma once

#include <gmock/gmock.h>

#include "Testing/Support/TestBackends.h"
#include "warpix/Device.h"

namespace warpix::testing {

// For WARPIX_ON_BOTH_BACKENDS: each test has a queue of its own, so its transfers count from zero.
class OnBothDevices : public OnBothBackends {
 protected:
  const Device device_{GetParam() == BackendKind::Native ? "native" : openclDeviceChoice()};
};

// Matches a function that throws with this in its message.
inline auto refusesWith(const std::string& text) {
  return ::testing::ThrowsMessage<std::runtime_error>(::testing::HasSubstr(text));
}

}  // namespace warpix::testing
