#include "Components/Registrations/Presets.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Image/PixelType.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Registrations/PresetScales.h"
#include "PresetTexts.h"

namespace warpix {
namespace {

std::vector<ParameterMap> storedStages(const std::string& name, const Geometry& fixed,
                                       const Geometry& moving) {
  if (name == "accurate") {
    std::vector stages{parseParameters(accurate_affinePreset, "preset accurate (affine)"),
                       parseParameters(accurate_deformablePreset, "preset accurate (deformable)")};
    fitAccurateStages(stages[0], stages[1], fixed, moving);
    return stages;
  }
  if (name == "rigid") return {parseParameters(rigidPreset, "preset rigid")};
  ParameterMap affine = parseParameters(affinePreset, "preset affine");
  if (name == "affine") return {affine};
  affine.set("WriteResultImage", false);
  ParameterMap bspline = parseParameters(bsplinePreset, "preset bspline");
  fitBSplineStage(bspline, fixed);
  return {affine, bspline};
}

}  // namespace

std::vector<std::string> presetNames() { return {"rigid", "affine", "bspline", "accurate"}; }

std::vector<ParameterMap> presetStages(const std::string& name, const Geometry& fixed,
                                       const ImageInfo& moving, const std::string& format) {
  if (const std::vector<std::string> names = presetNames(); std::ranges::count(names, name) == 0)
    throw Error(R"(There is no preset "{}". Choose from: {}.)", name, fmt::join(names, ", "));
  std::vector<ParameterMap> stages = storedStages(name, fixed, moving.geometry);
  for (ParameterMap& stage : stages) {
    stage.set("ResultImagePixelType", nameOf(moving.pixelType));
    stage.set("ResultImageFormat", format);
    // The log echoes a stage's text, which must show the values that were used.
    stage = parseParameters(formatParameters(stage), stage.source());
  }
  return stages;
}

}  // namespace warpix
