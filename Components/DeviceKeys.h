#pragma once

#include "Common/Devices.h"
#include "Common/ParameterMap.h"

namespace warpix {

inline DeviceRequest deviceRequestOf(const ParameterMap& keys) {
  DeviceRequest request;
  request.type = keys.find<std::string>("OpenCLDeviceType");
  request.id = keys.find<int>("OpenCLDeviceID");
  return request;
}

}  // namespace warpix
