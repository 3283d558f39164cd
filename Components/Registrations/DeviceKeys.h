#pragma once

#include "Common/Compute/Devices.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

inline DeviceRequest withDeviceKeys(DeviceRequest request, const ParameterMap& keys) {
  request.type = keys.find<std::string>("OpenCLDeviceType");
  request.id = keys.find<int>("OpenCLDeviceID");
  return request;
}

}  // namespace warpix
