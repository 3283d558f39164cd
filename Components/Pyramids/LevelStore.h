#pragma once

#include <optional>
#include <vector>

#include "Components/Filters/Conversion.h"
#include "Components/Pyramids/Pyramid.h"

namespace warpix {

bool isDeviceOfHelpToBlur();  // for levels that the host keeps
Index sizeAfter(const std::vector<PyramidStep>& steps, Index size);

// Makes the pyramid levels of one image on one back end. The image goes up once, and as stages tend
// to share their pyramids, levels are kept while memory is plentiful.
class LevelStore {
 public:
  LevelStore(Backend& backend, const Image& image)
      : backend_(backend), original_(shareImage(backend, image)) {}

  // The pixels may be shared, so callers must not change them. A native store may have a device's help.
  Volume level(const std::vector<PyramidStep>& steps, Fractions fractions, Backend* helper = nullptr);
  // From a native store straight to a device that has no room for the original. Only for a level of the
  // original's size, which would be slow to make on the host and to upload.
  std::optional<Volume> levelInSlabs(Backend& device, const std::vector<PyramidStep>& steps,
                                     Fractions fractions) const;

  const Volume& original() const { return original_; }

  // Call between levels. Keeps those that fit the budget, if a later stage may want them.
  void trim(bool keepsAny);

 private:
  struct Entry {
    std::vector<PyramidStep> steps;
    Fractions fractions;
    Volume volume;
    bool isKept = false;
  };

  Backend& backend_;
  Volume original_;
  std::vector<Entry> entries_;
};

}  // namespace warpix
