#pragma once

#include <string>
#include <vector>

#include "Common/Parameters/ParameterMap.h"
#include "warpix/ImageInfo.h"

namespace warpix {

std::vector<std::string> presetNames();

// The stages of a preset, fitted to the images. Their result has the moving image's pixel type, and `format`
// for its ResultImageFormat. Throws Error.
std::vector<ParameterMap> presetStages(const std::string& name, const Geometry& fixed,
                                       const ImageInfo& moving, const std::string& format);

}  // namespace warpix
