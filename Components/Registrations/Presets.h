#pragma once

#include <functional>
#include <string>
#include <vector>

#include "Components/Registrations/Overrides.h"
#include "warpix/Geometry.h"

namespace warpix {

// What a preset is fitted to.
struct PresetSubject {
  Geometry fixed, moving;
  std::string resultFormat;
  bool hasPoints = false;
  size_t imageCount = 1;  // on the side that has more
  // The two grids at a coarser voxel size. Without this, the stages read the images as they are.
  std::function<std::pair<Geometry, Geometry>(double voxelSize)> reduce{};
  bool endsJob = true;
  size_t memoryCap = SIZE_MAX;
  size_t comparedCount = 1;  // of pairs of channels, at most
};

std::vector<std::string> presetNames();

// Whether a key that is set counts the images' own voxels or levels, which overviews would not have.
bool countsVoxels(const Overrides& overrides);

// Adds the stages of a preset, whose name may be in any case. Throws Error.
void addPreset(const std::string& name, const PresetSubject& subject, const Overrides& overrides,
               std::vector<ParameterMap>& stages);

}  // namespace warpix
