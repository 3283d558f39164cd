#pragma once

#include <array>
#include <optional>
#include <vector>

#include "OpenCL/DeviceInfo.h"

namespace warpix::opencl {

// What a platform tells of the hardware behind a device. Several platforms may list one card.
struct Card {
  DeviceInfo device;
  cl_uint vendor = 0;
  std::optional<std::array<cl_uint, 2>> address{};  // the PCI domain and bus
};

Card cardOf(const DeviceInfo& device);

// The ID of one device for each card, the fastest first.
std::vector<int> distinctIds(std::vector<Card> cards);

}  // namespace warpix::opencl
