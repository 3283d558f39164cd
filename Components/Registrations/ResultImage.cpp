#include "Components/Registrations/ResultImage.h"

#include "Common/Parameters/ParameterText.h"
#include "Components/Factory/Catalogue.h"
#include "Components/Factory/Factory.h"

namespace warpix {
namespace {

constexpr const char* deviceSwitch = "OpenCLResamplerUseOpenCL";
// A transform file repeats under these keys what nobody asked for. Editing the usual key then asks for it.
constexpr const char *chosenType = "ChosenPixelType", *chosenBackground = "MovingImageBackground";

template <class T>
bool isLeftOpen(const ParameterMap& keys, const char* key, const char* record) {
  return keys.find<T>(record) == keys.find<T>(key) || !keys.has(key);
}

// Without the key, short is only where the choice begins.
PixelType readPixelType(const ParameterMap& keys) {
  if (const auto type = pixelTypeNamed(keys.get<std::string>("ResultImagePixelType", "short"))) return *type;
  keys.reject(
      "ResultImagePixelType",
      R"(is not a pixel type. Use "char", "short", "int" or "long", with or without "unsigned ", or "float" or "double".)");
}

std::string readNamePart(const ParameterMap& keys, const char* key) {
  auto part = setting<std::string>(keys, key);
  if (part.find('/') != std::string::npos)
    keys.reject(key, "must not hold a folder. The output folder says where results go.");
  return part;
}

}  // namespace

ResultImage::ResultImage(const ParameterMap& keys)
    : name_(readNamePart(keys, "ResultImageName")),
      format_(readNamePart(keys, "ResultImageFormat")),
      interpolatorName_(chosenName(keys, "ResampleInterpolator")),
      settings_{Product::Image, makeFinalInterpolator(keys), setting<double>(keys, "DefaultPixelValue"),
                readPixelType(keys)},
      compresses_(setting<bool>(keys, "CompressResultImage")),
      mayUseDevice_(setting<bool>(keys, deviceSwitch)),
      leavesType_(isLeftOpen<std::string>(keys, "ResultImagePixelType", chosenType)),
      leavesInterpolator_(!keys.has("ResampleInterpolator") && !keys.has("FinalBSplineInterpolationOrder")),
      leavesPadding_(!keys.has("DefaultPixelValue") && !keys.has("DefaultPixelValueFromBackground")),
      followsBackground_(
          (setting<bool>(keys, "DefaultPixelValueFromBackground") || keys.has(chosenBackground)) &&
          isLeftOpen<double>(keys, "DefaultPixelValue", chosenBackground)) {
  checkResampler(keys);
  if (!settings_.interpolator.rays || !leavesType_) return;
  // The sums along rays outgrow the volume's own type.
  settings_.pixelType = PixelType::Float32;
  leavesType_ = false;
}

std::string ResultImage::named(std::string_view stem, std::string_view tag) const {
  return fmt::format("{}{}.{}", stem, tag, format_);
}

std::string ResultImage::transformFileBlocks() const {
  ParameterMap interpolator;
  interpolator.set("ResampleInterpolator", interpolatorName_);
  if (takesOrder(interpolator))
    interpolator.set("FinalBSplineInterpolationOrder", settings_.interpolator.order);
  if (const auto& rays = settings_.interpolator.rays) writeFinalRayCasting(*rays, interpolator);
  // Builds of elastix without OpenCL refuse the name OpenCLResampler, but ignore its switch.
  ParameterMap resampler;
  resampler.set("Resampler", "DefaultResampler");
  if (!mayUseDevice_) resampler.set(deviceSwitch, false);
  resampler.set("DefaultPixelValue", settings_.defaultValue);
  resampler.set("ResultImageFormat", format_);
  resampler.set("ResultImagePixelType", nameOf(settings_.pixelType));
  resampler.set("CompressResultImage", compresses_);
  if (leavesType_) resampler.set(chosenType, nameOf(settings_.pixelType));
  if (followsBackground_) resampler.set(chosenBackground, settings_.defaultValue);
  return fmt::format("\n// ResampleInterpolator specific\n{}\n// Resampler specific\n{}",
                     formatParameters(interpolator), formatParameters(resampler));
}

}  // namespace warpix
