#include "Components/Registrations/Screening.h"

#include <algorithm>
#include <atomic>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Words.h"
#include "Components/Registrations/Outliers.h"
#include "Components/Samplers/SampleGrid.h"

namespace warpix {
namespace {

constexpr int64_t fewestVoxels = 4;  // along the longest axis
constexpr double leastRange = 1e-7;

void warnOfLeftOut(const std::string& name, int64_t gaps, int64_t outliers, const Extremes& rest, Log& log) {
  if (gaps > 0) {
    log.warning("The {} has {} voxels that are NaN or infinite. The registration leaves them out.", name,
                gaps);
  }
  if (outliers > 0) {
    log.warning(
        "The {} has {} outliers, far from all other values, which run from {:.6g} to {:.6g}. The "
        "registration leaves them out.",
        name, outliers, rest.low, rest.high);
  }
}

ScreenedImage screened(const Image& image, const std::string& name, Log& log) {
  const Extremes extremes = extremesOf(image);
  const UsualValues usual = usualValuesOf(image, extremes);
  if (usual.isCrowded) {
    log.warning(
        "The {} has nearly all of its values within a thousandth of their range, so its extremes rule the "
        "metric. Clamp them, or take the logarithm.",
        name);
  }
  if (!extremes.hasGaps && usual.includes(extremes.low) && usual.includes(extremes.high))
    return {name, image, std::nullopt, extremes.low, extremes.high};

  const Image marked({image.geometry(), PixelType::Float32}), known({image.geometry(), PixelType::UInt8});
  std::atomic<int64_t> gaps = 0, outliers = 0;
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    const T* values = image.values<T>().data();
    float* marks = marked.values<float>().data();
    uint8_t* isKnown = known.values<uint8_t>().data();
    parallelFor(image.geometry().voxelCount(), 1 << 17, [&](int64_t begin, int64_t end) {
      int64_t ownGaps = 0, ownOutliers = 0;
      for (int64_t at = begin; at < end; ++at) {
        const auto value = static_cast<float>(values[at]);
        isKnown[at] = usual.includes(value) ? 1 : 0;
        marks[at] = isKnown[at] != 0 ? value : NAN;
        if (isKnown[at] == 0) ++(std::isfinite(value) ? ownOutliers : ownGaps);
      }
      gaps += ownGaps;
      outliers += ownOutliers;
    });
  });
  if (gaps + outliers == image.geometry().voxelCount())
    throw Error("The {} holds nothing but NaN, infinite or huge values. Check the step that made it.", name);
  const Extremes rest = extremesOf(marked);
  if (rest.low == rest.high && rest.low != 0 && outliers == 0) {
    log.warning("The {} has one value, and NaN or infinity around it. The registration takes those for 0.",
                name);
    std::ranges::replace_if(
        marked.values<float>(), [](float value) { return std::isnan(value); }, 0);
    return {name, marked, std::nullopt, std::min(rest.low, 0.0F), std::max(rest.high, 0.0F)};
  }
  warnOfLeftOut(name, gaps, outliers, rest, log);
  return {name, withGapsFilled(marked, image.geometry().dimension), Mask(known), rest.low, rest.high};
}

std::string nameOf(Side side, const char* kind, const Source& source) {
  return fmt::format("{} {} {}", lowerCase(nameOf(side)), kind, source.name());
}

std::vector<Mask> masksOf(Side side, const StageInputs& inputs) {
  std::vector<Mask> masks = (side == Side::Fixed ? inputs.moreFixed : inputs.moreMoving).masks;
  if (const std::optional<Mask>& first = side == Side::Fixed ? inputs.fixedMask : inputs.movingMask)
    masks.insert(masks.begin(), *first);
  return masks;
}

// Whether several voxels lie in the mask, and all have one value.
bool isFlatWithin(const Image& image, const Mask& mask) {
  const Geometry& grid = image.geometry();
  const SampleGrid voxels = regularGrid(mask.boundingBoxOn(grid).value_or(Region{}), {});
  const AffineMap toWorld = indexToWorld(grid);
  std::optional<double> first;
  for (int64_t voxel = 0; voxel < voxels.pointCount(); ++voxel) {
    // Masks tend to be fullest in their middle.
    const Index index = voxels.indexOf((voxel + voxels.pointCount() / 2) % voxels.pointCount());
    if (!mask.contains(toWorld(toVector(index)))) continue;
    int64_t at = 0;
    for (int axis = maxAxes - 1; axis >= 0; --axis) at = at * grid.size[axis] + index[axis];
    const double value = visitPixelType(
        image.pixelType(), [&]<class T>(T) { return static_cast<double>(image.values<T>()[at]); });
    if (first && value != *first) return false;
    first = value;
  }
  return first.has_value();
}

}  // namespace

Screening::Screening(const Inputs& given, StageInputs& inputs, Log& log) {
  std::vector<std::pair<Image, ScreenedImage>> done;
  for (const Side side : {Side::Fixed, Side::Moving}) {
    const bool isFixed = side == Side::Fixed;
    const SideInputs& sources = isFixed ? given.fixed : given.moving;
    Images& own = isFixed ? fixed_ : moving_;
    const auto screen = [&](Image& image) {
      auto same = std::ranges::find_if(done, [&](const auto& entry) {
        return entry.first.storage() == image.storage() && entry.first.geometry() == image.geometry();
      });
      if (same == done.end())
        same = done.emplace(same, image,
                            screened(image, nameOf(side, "image", sources.images[own.images.size()]), log));
      image = own.images.emplace_back(same->second).image;
    };
    screen(isFixed ? inputs.fixed : inputs.moving);
    std::ranges::for_each((isFixed ? inputs.moreFixed : inputs.moreMoving).images, screen);
    for (const Source& mask : sources.masks) own.maskNames.push_back(nameOf(side, "mask", mask));
    checkMasks(side, inputs);
  }
}

void Screening::checkMasks(Side side, const StageInputs& inputs) const {
  const std::vector<Mask> masks = masksOf(side, inputs);
  for (size_t number = 0; number < masks.size(); ++number) {
    const ScreenedImage& image = of(side).images[number < of(side).images.size() ? number : 0];
    if (masks[number].boundingBoxOn(image.image.geometry())) continue;
    throw Error(
        "The {} does not overlap the {}. Check that their headers give them the same origin, spacing and "
        "direction.",
        of(side).maskNames[number], image.name);
  }
}

// Why the term can learn nothing from its image on this side; empty if it can.
std::string Screening::blindnessOf(Side side, const TermPlan& term, const StagePlan& plan) const {
  const bool isFixed = side == Side::Fixed;
  if (isFixed && term.metric.onSeries == OnSeries::Only) return "";  // it only lends its grid
  const size_t position = isFixed ? term.fixedPyramid : term.movingPyramid;
  const ScreenedImage& own = of(side).images[position < of(side).images.size() ? position : 0];
  const std::string& type = isFixed ? plan.fixedInternalType : plan.movingInternalType;
  if (std::ranges::max(own.image.geometry().size) < fewestVoxels) {
    return fmt::format(
        "the {} has only {} voxels, too few to register. Give an image with at least {} along one axis.",
        own.name, own.image.geometry().sizeText(), fewestVoxels);
  }
  if (own.low == own.high) {
    return fmt::format(
        "the {} is constant: every voxel is {:.7g}, so it has nothing to align. Check the step that made it.",
        own.name, own.low);
  }
  if (own.high - own.low < leastRange) {
    return fmt::format(
        "the values of the {} span only {:.3g}, too little to compute with. Multiply them by a constant.",
        own.name, own.high - own.low);
  }
  if (fractionsOf(type) == Fractions::Drop && std::trunc(own.low) == std::trunc(own.high)) {
    return fmt::format(
        R"(the {} is constant without its fractions, which "{}" drops. Set ({}InternalImagePixelType "float").)",
        own.name, type, nameOf(side));
  }
  return "";
}

void Screening::review(const StagePlan& plan, const StageInputs& inputs, Log& log) const {
  if (std::ranges::all_of(plan.levels,
                          [](const LevelPlan& level) { return level.optimizer.iterations == 0; }))
    return;
  std::vector<std::string> causes;
  bool hasGuide = !inputs.fixedPoints.empty();
  for (const TermPlan& term : plan.levels.front().terms) {
    if (term.metric.isPenalty) continue;
    std::string cause;
    for (const Side side : {Side::Fixed, Side::Moving}) {
      if (cause.empty()) cause = blindnessOf(side, term, plan);
      const std::vector<Mask> masks = masksOf(side, inputs);
      const ScreenedImage& first = of(side).images.front();
      if (!cause.empty() || term.number > 0 || masks.empty() || term.metric.onSeries == OnSeries::Only ||
          term.metric.comparesValues || !isFlatWithin(first.image, masks.front()))
        continue;
      cause = fmt::format(
          "the {} is constant within the {}, so it has nothing to align. Use a mask that takes in some "
          "edges.",
          first.name, of(side).maskNames.front());
    }
    hasGuide = hasGuide || cause.empty();
    if (!cause.empty()) causes.push_back(fmt::format("{}: {}", plan.keys.source(), cause));
  }
  if (!causes.empty() && !hasGuide) throw Error("{}", causes.front());
  for (const std::string& cause : causes) log.warning(cause);
}

void Screening::leaveOutGaps(ImageStores& stores) const {
  for (const Images* side : {&fixed_, &moving_}) {
    for (const ScreenedImage& own : side->images) {
      if (own.known) stores.setKnownVoxels(own.image, *own.known);
    }
  }
}

}  // namespace warpix
