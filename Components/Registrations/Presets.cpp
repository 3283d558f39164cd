#include "Components/Registrations/Presets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/IO/ImageFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Registrations/PresetScales.h"
#include "Jobs/Register/RegistrationJob.h"
#include "PresetTexts.h"

namespace warpix {
namespace {

// The formats for a result, best first. None of them is lossy.
std::vector<std::string> formatsLike(const std::filesystem::path& image) {
  std::string name = image.filename().string();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto endsIn = [&](const std::string& ending) { return name.ends_with("." + ending); };
  for (const char* format : {"nii.gz", "nii", "mhd", "nrrd", "nhdr", "tif", "tiff"}) {
    if (endsIn(format)) return {format};
  }
  if (endsIn("png") || endsIn("jpg") || endsIn("jpeg") || endsIn("bmp")) return {"png", "tif"};
  if (endsIn("hdr") || endsIn("img") || endsIn("img.gz")) return {"nii.gz"};
  return {};
}

bool canHold(const std::string& format, const ImageInfo& image) {
  try {
    checkWritable(image, "result." + format);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string resultFormat(const std::filesystem::path& fixedFile, const ImageInfo& result) {
  for (const std::string& format : formatsLike(fixedFile)) {
    if (canHold(format, result)) return format;
  }
  return "mha";  // holds any image
}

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

std::vector<ParameterMap> presetStages(const std::string& name, const RegistrationJob& job) {
  if (const std::vector<std::string> names = presetNames(); std::ranges::count(names, name) == 0)
    throw Error(R"(There is no preset "{}". Choose from: {}.)", name, fmt::join(names, ", "));
  const Geometry fixed = job.sourceOf(job.fixed.images.front()).info().geometry;
  ImageInfo result = job.sourceOf(job.moving.images.front()).info();
  const Geometry moving = std::exchange(result.geometry, fixed);
  const std::string format = resultFormat(job.fixed.images.front(), result);

  std::vector<ParameterMap> stages = storedStages(name, fixed, moving);
  for (ParameterMap& stage : stages) {
    stage.set("ResultImagePixelType", nameOf(result.pixelType));
    stage.set("ResultImageFormat", format);
    // The log echoes a stage's text, which must show the values that were used.
    stage = parseParameters(formatParameters(stage), stage.source());
  }
  return stages;
}

}  // namespace warpix
