#include "Components/Registrations/LevelNeeds.h"

#include <algorithm>

#include "Components/Registrations/FeatureRules.h"
#include "OpenCL/SizeText.h"

namespace warpix {
namespace {

// Whether a term interpolates this pyramid's image with a spline that has coefficients of its own.
bool hasCoefficients(const LevelPlan& level, Side side, int position) {
  return std::ranges::any_of(level.terms, [&](const TermPlan& term) {
    if (term.metric.isPenalty) return false;
    for (const auto& [own, order] : featuresOf(level, term, side)) {
      if (own == position) return order > 1;
    }
    return side == Side::Fixed ? term.fixedPyramid == position && level.samplers[term.sampler].fixedOrder > 1
                               : term.movingPyramid == position && term.interpolator.order > 1;
  });
}

}  // namespace

std::string LevelNeeds::shortageOn(const Backend& device) const {
  using opencl::sizeText;
  const size_t available = device.availableMemory();
  const std::string amounts =
      toIterate > available ? fmt::format("Its images need {} of memory, and {} are free.",
                                          sizeText(toIterate), sizeText(available))
                            : fmt::format("An image needs {} of memory, and the device allows {} for one.",
                                          sizeText(largestLevel), sizeText(device.largestBuffer()));
  return amounts +
         " Each iteration samples all over the images, so the CPU is quicker than sending them in parts.";
}

LevelNeeds needsOf(const StagePlan& plan, int level, const StageInputs& inputs, const ImageStores& images,
                   const Backend& device) {
  const LevelPlan& own = plan.levels[level];
  const auto isDense = [](const TermPlan& term) {
    return !term.metric.usesSampler && !term.metric.isPenalty;
  };
  if (std::ranges::any_of(own.terms, isDense)) return {};

  LevelNeeds needs;
  size_t originals = 0, shared = 0, toPrefilter = 0, toBlur = 0;
  std::vector<std::pair<const std::byte*, const std::vector<PyramidStep>*>> counted;
  for (const Side side : {Side::Fixed, Side::Moving}) {
    for (int position = 0; position < std::ssize(plan.pyramidsOf(side)); ++position) {
      const StageInputs pair = inputs.pair(position);
      const Image& image = side == Side::Fixed ? pair.fixed : pair.moving;
      const std::optional<Mask>& mask = side == Side::Fixed ? pair.fixedMask : pair.movingMask;
      const Pyramid& pyramid = plan.pyramidsOf(side)[position];
      const ScheduledLevel& recipe = pyramid.levels[level];
      const size_t whole = sizeof(float) * image.geometry().voxelCount();
      const size_t bytes = sizeof(float) * product(sizeAfter(recipe.steps, image.geometry().size));
      if (mask) needs.toIterate += mask->geometry().voxelCount();
      if (hasCoefficients(own, side, position)) {
        needs.toIterate += bytes;
        toPrefilter = std::max(toPrefilter, bytes);
      }
      needs.toIterate += bytes;
      needs.largestLevel = std::max(needs.largestLevel, bytes);
      // A series is both the fixed and the moving image, and a device that makes its level has it once.
      const auto isSame = [&](const auto& other) {
        return other.first == image.bytes().data() && *other.second == recipe.steps;
      };
      if (std::ranges::any_of(counted, isSame)) {
        shared += bytes;
        continue;
      }
      counted.emplace_back(image.bytes().data(), &recipe.steps);
      if (!pyramid.mayUseDevice) continue;
      if (images.originalOf(device, image) == nullptr) originals += std::min(image.bytes().size(), whole);
      needs.largestOriginal = std::max(needs.largestOriginal, whole);
      toBlur = std::max(toBlur, 2 * whole - bytes);
    }
  }
  const size_t forTheRest = needs.toIterate / 16;  // nodes, samples and histograms
  needs.toMake = originals + needs.toIterate - shared + std::max({toBlur, toPrefilter, forTheRest});
  needs.toIterate += std::max(toPrefilter, forTheRest);
  return needs;
}

}  // namespace warpix
