#include "Components/Registrations/ResultImage.h"

#include "Common/Parameters/ParameterText.h"
#include "Components/Factory/Factory.h"

namespace warpix {
namespace {

constexpr const char* deviceSwitch = "OpenCLResamplerUseOpenCL";

PixelType readPixelType(const ParameterMap& keys) {
  if (const auto type = pixelTypeNamed(keys.get<std::string>("ResultImagePixelType", "short"))) return *type;
  keys.reject(
      "ResultImagePixelType",
      R"(is not a pixel type. Use "char", "short", "int" or "long", with or without "unsigned ", or "float" or "double".)");
}

std::string readNamePart(const ParameterMap& keys, const char* key, const char* fallback) {
  auto part = keys.get<std::string>(key, fallback);
  if (part.find('/') != std::string::npos)
    keys.reject(key, "must not hold a folder. The output folder says where results go.");
  return part;
}

}  // namespace

ResultImage::ResultImage(const ParameterMap& keys)
    : name_(readNamePart(keys, "ResultImageName", "result")),
      format_(readNamePart(keys, "ResultImageFormat", "mhd")),
      interpolatorName_(keys.get<std::string>("ResampleInterpolator", "FinalBSplineInterpolator")),
      settings_{Product::Image, makeFinalInterpolator(keys), keys.get("DefaultPixelValue", 0.0),
                readPixelType(keys)},
      compresses_(keys.get("CompressResultImage", false)),
      mayUseDevice_(keys.get(deviceSwitch, true)) {
  checkResampler(keys);
}

std::string ResultImage::named(std::string_view stem, std::string_view tag) const {
  return fmt::format("{}{}.{}", stem, tag, format_);
}

std::string ResultImage::transformFileBlocks() const {
  ParameterMap interpolator;
  interpolator.set("ResampleInterpolator", interpolatorName_);
  if (interpolatorName_.find("BSpline") != std::string::npos)
    interpolator.set("FinalBSplineInterpolationOrder", settings_.interpolator.order);
  // Builds of elastix without OpenCL refuse the name OpenCLResampler, but ignore its switch.
  ParameterMap resampler;
  resampler.set("Resampler", "DefaultResampler");
  if (!mayUseDevice_) resampler.set(deviceSwitch, false);
  resampler.set("DefaultPixelValue", settings_.defaultValue);
  resampler.set("ResultImageFormat", format_);
  resampler.set("ResultImagePixelType", nameOf(settings_.pixelType));
  resampler.set("CompressResultImage", compresses_);
  return fmt::format("\n// ResampleInterpolator specific\n{}\n// Resampler specific\n{}",
                     formatParameters(interpolator), formatParameters(resampler));
}

}  // namespace warpix
