#pragma once

// A glance at a registration, which reads little of even the largest images.

#include "Jobs/Register/RegistrationJob.h"

namespace warpix {

struct Preview {
  // Slices of one size, with square pixels and the channels of their images. NaN is outside the image.
  struct Pair {
    Image reference, moving;
  };
  struct Plane {
    Pair before, after;
  };

  std::vector<Plane> planes;  // through the middle of the fixed image, at one scale
  bool isPart = false;        // the whole slices would take too long to read
  // A series that was registered to itself. Its first frame is then the reference for its middle one.
  bool isGroupwise = false;
};

// The images are read as by the registration. Throws Error.
Preview previewOf(const StoredTransform& transform, const SideJob& fixed, const SideJob& moving,
                  const ReadOptions& reading);

}  // namespace warpix
