#pragma once

#include <string_view>

#include "Common/Compute/Backend.h"
#include "Common/Image/Image.h"
#include "warpix/DeviceImage.h"
#include "warpix/DeviceMatrix.h"
#include "warpix/Transform.h"

// What lies behind the public classes, for the library's own operations.
namespace warpix {

struct detail::Access {
  static Device device(std::shared_ptr<DeviceState> state) { return Device(std::move(state)); }
  static Transform transform(StoredTransform state);
  static const StoredTransform& stored(const Transform& transform) { return transform.state(); }
  template <class Handle>
  static auto& state(const Handle& handle) {
    return *handle.state_;
  }
};

Backend& backendOf(const Device& device);
// A job's back end as a Device. It must outlast the Device and all that is on it.
Device deviceOver(Backend& backend);
// Throws Error unless both are one queue. `what` begins a sentence: "The two images".
void requireSameDevice(const Device& first, const Device& second, std::string_view what);

// The newest pixels on the image's back end, for work that only reads them or that changes them too.
Buffer bufferToRead(const DeviceImage& image);
Buffer bufferToChange(const DeviceImage& image);
// A result that was computed on the back end.
DeviceImage imageOver(const Device& device, const ImageInfo& info, Buffer pixels);
// Shares the newest pixels on the host.
Image hostImageOf(const DeviceImage& image);

// A new matrix is zeroed when first asked for, unless the caller is about to set every element.
Buffer bufferOf(const DeviceMatrix& matrix);
Buffer bufferToOverwrite(const DeviceMatrix& matrix);

}  // namespace warpix
