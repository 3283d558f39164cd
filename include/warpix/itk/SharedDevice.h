#pragma once

#include <functional>
#include <string>
#include <vector>

#include "warpix/DeviceImage.h"

namespace warpix {

// The queue that all ITK filters of a process share, and take turns on. Until one is set it is Device().
Device itkDevice();
void setItkDevice(const Device& device);

// The part of the filters that needs no templates.
namespace detail {

using ItkWork = std::function<DeviceImage(const DeviceImage&)>;

// These take the filters' turn. If the device gives up, the work is done natively and `warning` says why.
DeviceImage runForItk(DeviceImage input, const ItkWork& work, std::string& warning);
void downloadForItk(const DeviceImage& image, void* pixels);

// A transform as ITK describes it.
struct ItkTransform {
  std::string type;
  std::vector<double> parameters, fixedParameters;
};

struct ItkResampling {
  std::vector<ItkTransform> transforms;  // the last is applied first
  Geometry grid;
  PixelType pixelType;
  int splineOrder;
  bool repeatsEdge;  // as ITK's linear interpolator does; its B-splines mirror
  double defaultValue;
};

DeviceImage resampleForItk(const DeviceImage& image, const ItkResampling& resampling);

}  // namespace detail
}  // namespace warpix
