#pragma once

#include <gtest/gtest.h>

#include <string>

#include "Common/Compute/Backend.h"

namespace warpix::opencl {
struct DeviceInfo;
}

namespace warpix::testing {

// The device that WARPIX_DEVICE=gpu[:ID] or opencl-cpu[:ID] names, else the best GPU, else an OpenCL
// CPU device. Throws, and so fails the test, if there is none.
const opencl::DeviceInfo& openclDevice();
Backend& openclBackend();
// The value of --device or WARPIX_DEVICE for that device: "gpu" or "opencl-cpu", with the ID if one was
// given.
std::string openclDeviceChoice();

enum class BackendKind { Native, OpenCL };

class OnBothBackends : public ::testing::TestWithParam<BackendKind> {
 public:
  static std::string nameOf(const ::testing::TestParamInfo<BackendKind>& info) {
    return info.param == BackendKind::Native ? "Native" : "OpenCL";
  }

 protected:
  static Backend& backend() { return GetParam() == BackendKind::Native ? nativeBackend() : openclBackend(); }
};

}  // namespace warpix::testing

// Runs each TEST_P of a suite derived from OnBothBackends as Suite.Test/Native and Suite.Test/OpenCL.
#define WARPIX_ON_BOTH_BACKENDS(Suite)                                                                   \
  INSTANTIATE_TEST_SUITE_P(                                                                              \
      , Suite,                                                                                           \
      ::testing::Values(::warpix::testing::BackendKind::Native, ::warpix::testing::BackendKind::OpenCL), \
      ::warpix::testing::OnBothBackends::nameOf)
