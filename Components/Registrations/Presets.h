#pragma once

#include <string>
#include <vector>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

struct RegistrationJob;

std::vector<std::string> presetNames();

// The stages of a preset, fitted to the job's images. Reads their headers, and throws Error.
std::vector<ParameterMap> presetStages(const std::string& name, const RegistrationJob& job);

}  // namespace warpix
