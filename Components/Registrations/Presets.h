#pragma once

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
};

std::vector<std::string> presetNames();

// Adds the stages of a preset, whose name may be in any case. Throws Error.
void addPreset(const std::string& name, const PresetSubject& subject, const Overrides& overrides,
               std::vector<ParameterMap>& stages);

}  // namespace warpix
