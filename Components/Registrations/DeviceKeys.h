#pragma once

#include "Common/Compute/Devices.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

inline DeviceRequest deviceRequestOf(const ParameterMap& keys) {
  DeviceRequest request;
  request.type = keys.find<std::string>("OpenCLDeviceType");
  request.id = keys.find<int>("OpenCLDeviceID");
  return request;
}

}  // namespace warpix
