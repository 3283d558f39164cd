#include "Components/Registrations/StagePlan.h"

#include <algorithm>

#include "Components/Factory/Catalogue.h"
#include "Components/Pyramids/LevelStore.h"
#include "Components/Registrations/FeatureRules.h"
#include "Components/Registrations/SeriesRules.h"
#include "Components/Registrations/SettingLimits.h"
#include "Components/Registrations/StageVariant.h"
#include "Components/Registrations/TransformFit.h"

namespace warpix {
namespace {

// Each level halves the images by default, so this is beyond any real one.
constexpr int mostLevels = 16;

int countOf(const ParameterMap& keys, const std::string& key) {
  return std::max(1, static_cast<int>(keys.count(key)));
}

// A metric without a component of its own shares the first.
int positionFor(const ParameterMap& keys, const std::string& key, int metric) {
  return metric < countOf(keys, key) ? metric : 0;
}

std::string readInternalType(const ParameterMap& keys, const char* key) {
  const auto type = pixelTypeNamed(setting<std::string>(keys, key));
  if (!type) keys.reject(key, R"(is not a pixel type. Use "float".)");
  return std::string(nameOf(*type));
}

void checkDimension(const ParameterMap& keys, const char* key, int dimension) {
  if (keys.get(key, dimension) == dimension) return;
  keys.reject(
      key,
      fmt::format(
          "does not match the image, which is {}-D. Remove the key, or use a parameter file for {}-D images.",
          dimension, dimension));
}

void readDerivativeScales(const ComponentKeys& keys, TermPlan& term, Log& log) {
  term.derivativeScales = Vector::Ones();
  term.scalesAlongImageAxes = keys.get<bool>("ScaleGradientWithRespectToMovingImageOrientation");
  constexpr const char* key = "MovingImageDerivativeScales";
  std::vector<double> scales = keys.map.list<double>(keys.label + key);
  if (scales.empty()) scales = keys.map.list<double>(key);
  if (scales.empty()) return;
  if (std::ssize(scales) < keys.dimension()) {
    if (keys.level > 0) return;
    log.warning("{}: {} has {} values for {} axes. As in elastix, it has no effect.", keys.map.source(), key,
                scales.size(), keys.dimension());
    return;
  }
  std::copy_n(scales.begin(), keys.dimension(), term.derivativeScales.data());
  if (!term.derivativeScales.allFinite()) keys.reject(key, "must hold finite numbers.");
}

void readExactMetric(const ComponentKeys& keys, TermPlan& term) {
  term.exactInterval = keys.within("ExactMetricEveryXIterations", 1);
  if (!keys.get<bool>("ShowExactMetricValue")) return;
  ComponentKeys perAxis = keys;
  term.exactSampler.emplace();
  for (int axis = 0; axis < keys.dimension(); ++axis) {
    perAxis.level = keys.level * keys.dimension() + axis;
    term.exactSampler->gridStep[axis] = perAxis.within("ExactMetricSampleGridSpacing", 1);
  }
}

TermPlan planTerm(const StagePlan& plan, ComponentKeys keys, int position, Log& log) {
  TermPlan term{};
  term.number = position;
  term.metric = makeMetric(keys, position);
  const int interpolator = positionFor(keys.map, "Interpolator", position);
  term.interpolator = makeInterpolator(keys, interpolator);
  if (term.metric.comparesProjections && !term.interpolator.rays) {
    keys.map.reject("Metric", R"(compares projections, which needs (Interpolator "RayCastInterpolator").)");
  }
  if (term.interpolator.rays && !term.metric.comparesProjections && !term.metric.isPenalty) {
    keys.map.reject("Interpolator",
                    "casts rays, which the Metric {} cannot use. Use NormalizedGradientCorrelation, "
                    "GradientDifference or PatternIntensity.",
                    chosenName(keys.map, "Metric", position));
  }
  if (term.interpolator.order == 0 && derivativeKindOf(term) == math::SplineDerivatives &&
      !term.metric.isPenalty) {
    keys.label = fmt::format("Interpolator{}", interpolator);
    keys.reject(
        "BSplineInterpolationOrder",
        R"(gives the optimizer no gradient. Use 1 or more, or (Interpolator "NearestNeighborInterpolator").)");
  }
  if (term.interpolator.order == 0 && !term.metric.usesSampler && !term.metric.isPenalty)
    keys.map.reject("Interpolator", R"(gives a dense metric no gradient. Use "LinearInterpolator".)");
  term.fixedPyramid = position < std::ssize(plan.fixedPyramids) ? position : 0;
  term.movingPyramid = position < std::ssize(plan.movingPyramids) ? position : 0;
  term.sampler = positionFor(keys.map, "ImageSampler", position);
  keys.label = fmt::format("Metric{}", position);
  const double share = keys.within("RequiredRatioOfValidSamples", 0.0, 1.0);
  term.requiredShare = keys.get<bool>("CheckNumberOfSamples") ? static_cast<float>(share) : 0;
  readDerivativeScales(keys, term, log);
  readExactMetric(keys, term);
  return term;
}

TermWeights readWeights(const ComponentKeys& keys, RegistrationKind kind, int metrics) {
  if (kind != RegistrationKind::MultiMetric) return {{1}};
  TermWeights weights{{}, setting<bool>(keys.map, "UseRelativeWeights")};
  for (int i = 0; i < metrics; ++i) {
    const std::string key = fmt::format("Metric{}{}Weight", i, weights.areRelative ? "Relative" : "");
    const double weight = keys.getOr(key, 1.0 / metrics);
    if (!std::isfinite(weight)) keys.reject(key, "must be a finite number.");
    weights.values.push_back(keys.getOr(fmt::format("Metric{}Use", i), defaultOf<bool>("Metric0Use"))
                                 ? static_cast<float>(weight)
                                 : 0);
  }
  return weights;
}

std::vector<bool> readErosion(const ComponentKeys& keys, std::string_view side, int masks) {
  const std::string key = fmt::format("Erode{}Mask", side);
  const bool byDefault = keys.getOr(key, keys.get<bool>("ErodeMask"));
  std::vector<bool> erodes(masks);
  for (int i = 0; i < masks; ++i) erodes[i] = keys.getOr(fmt::format("{}{}", key, i), byDefault);
  return erodes;
}

LevelPlan planLevel(const StagePlan& plan, const ComponentKeys& keys, Log& log) {
  const int metrics = countOf(keys.map, "Metric");
  LevelPlan level{};
  for (int i = 0; i < metrics; ++i) level.terms.push_back(planTerm(plan, keys, i, log));
  for (int i = 0; i < countOf(keys.map, "ImageSampler"); ++i) level.samplers.push_back(makeSampler(keys, i));
  level.weights = readWeights(keys, plan.kind, metrics);
  level.optimizer = makeOptimizer(keys);
  if (level.optimizer.triesPoses && level.weights.areRelative) {
    keys.map.reject(
        "UseRelativeWeights",
        "weighs gradients, and this optimizer takes none. Set it to false, and use Metric0Weight.");
  }
  level.erodesFixedMask = readErosion(keys, "Fixed", metrics);
  level.erodesMovingMask = readErosion(keys, "Moving", metrics);
  level.writesPyramids = keys.get<bool>("WritePyramidImagesAfterEachResolution");
  level.writesResult = keys.get<bool>("WriteResultImageAfterEachResolution");
  level.writesResultEachIteration = keys.get<bool>("WriteResultImageAfterEachIteration");
  return level;
}

std::vector<Pyramid> planPyramids(const ComponentKeys& keys, RegistrationKind kind, Side side,
                                  const std::vector<Geometry>& more, Log& log) {
  const std::string key = fmt::format("{}ImagePyramid", nameOf(side));
  const int named = countOf(keys.map, key);
  const int given = static_cast<int>(more.size()) + 1;
  const int images =
      kind == RegistrationKind::Features ? given : std::min(given, countOf(keys.map, "Metric"));
  if (named < images) {
    log.warning("{}: {} names fewer pyramids than there are images, so the first serves for the rest.",
                keys.map.source(), key);
  }
  std::vector<Pyramid> pyramids;
  pyramids.reserve(std::max(named, images));
  for (int i = 0; i < std::max(named, images); ++i) {
    const Geometry& first = side == Side::Fixed ? keys.fixed : keys.moving;
    const Geometry& grid = i > 0 && i <= std::ssize(more) ? more[i - 1] : first;
    pyramids.push_back(makePyramid({keys.map, grid, grid, "", 0, keys.levelCount}, side,
                                   positionFor(keys.map, key, i), log));
  }
  return pyramids;
}

// Several images must reach to the last metric that reads any.
void checkImageCount(const StagePlan& plan, Side side, int64_t images, Log& log) {
  if (plan.kind == RegistrationKind::Features) return;
  const std::vector<TermPlan>& terms = plan.levels.front().terms;
  const char* lowerCaseName = side == Side::Fixed ? "fixed" : "moving";
  if (images > std::ssize(terms)) {
    log.warning("{} has metrics for only {} of the {} {} images, and does not use the rest.",
                plan.keys.source(), terms.size(), images, lowerCaseName);
  }
  for (int64_t i = images; images > 1 && i < std::ssize(terms); ++i) {
    if (terms[i].metric.isPenalty) continue;
    plan.keys.reject(
        "Metric",
        fmt::format("names {} metrics, but {} {} images are given. Give one for all, or one for each.",
                    terms.size(), images, lowerCaseName));
  }
}

std::string readItkTransformEnding(const ParameterMap& keys) {
  constexpr auto key = "ITKTransformOutputFileNameExtension";
  auto ending = keys.get<std::string>(key, "");
  if (ending.empty()) return ending;
  if (!ending.starts_with('.')) ending.insert(0, ".");
  if (ending != ".tfm" && ending != ".h5" && ending != ".hdf5") keys.reject(key, R"(must be "tfm" or "h5".)");
  return ending;
}

}  // namespace

StagePlan::StagePlan(const ParameterMap& stageKeys, const Geometry& fixed, const Geometry& moving, Log& log,
                     const MoreGrids& more)
    : keys(stageKeys),
      kind(registrationKindOf(keys)),
      combination(combinationOf(keys)),
      fixedInternalType(readInternalType(keys, "FixedInternalImagePixelType")),
      movingInternalType(readInternalType(keys, "MovingInternalImagePixelType")),
      seed(setting<int64_t>(keys, "RandomSeed")),
      result(keys),
      writesResult(setting<bool>(keys, "WriteResultImage")),
      writesTransform(setting<bool>(keys, "WriteFinalTransformParameters")),
      writesIterationInfo(setting<bool>(keys, "WriteIterationInfo")),
      writesTransformEachLevel(setting<bool>(keys, "WriteTransformParametersEachResolution")),
      writesTransformEachIteration(setting<bool>(keys, "WriteTransformParametersEachIteration")),
      itkTransformEnding(readItkTransformEnding(keys)),
      writesItkComposite(setting<bool>(keys, "WriteITKCompositeTransform")),
      keepsBetterStart(setting<bool>(keys, "KeepStartIfBetter")) {
  checkDimension(keys, "FixedImageDimension", fixed.dimension);
  checkDimension(keys, "MovingImageDimension", moving.dimension);
  if (kind != RegistrationKind::MultiMetric && keys.count("Metric") > 1) {
    keys.reject(
        "Metric",
        R"(names several metrics, which needs (Registration "MultiMetricMultiResolutionRegistration").)");
  }

  ComponentKeys own{keys, fixed, moving, ""};
  own.levelCount = own.within("NumberOfResolutions", 1, mostLevels);
  model = makeTransformModel(own);
  fixedPyramids = planPyramids(own, kind, Side::Fixed, more.fixed, log);
  movingPyramids = planPyramids(own, kind, Side::Moving, more.moving, log);
  for (own.level = 0; own.level < own.levelCount; ++own.level) levels.push_back(planLevel(*this, own, log));
  planFeatures(*this, own, more);
  if (model->isField()) {
    own.level = 0;
    rivalLevels = own.within("RivalResolutions", 0, own.levelCount - 1);
    checkVariantKeys(own);
  }
  for (const TermPlan& term : levels.front().terms) checkTransformFor(*this, term);
  checkTransformFor(*this, levels.front().optimizer);
  checkImageCount(*this, Side::Fixed, std::ssize(more.fixed) + 1, log);
  checkImageCount(*this, Side::Moving, std::ssize(more.moving) + 1, log);
  planSeries(*this, fixed, moving, log);
  checkSettingLimits(*this, fixed);

  for (const TermPlan& term : levels.front().terms) {
    if (!term.metric.warning.empty()) log.warning("{}: {}", keys.source(), term.metric.warning);
  }
  const auto usesSampler = [](const TermPlan& term) { return term.metric.usesSampler; };
  if (!keys.has("ImageSampler") && std::ranges::any_of(levels.front().terms, usesSampler))
    log.warning(R"({} names no ImageSampler, so "{}" is used.)", keys.source(),
                chosenName(keys, "ImageSampler"));
}

bool StagePlan::drawsFromMask() const {
  return std::ranges::count(levels.front().samplers, math::DrawsListedVoxels, &SamplerSettings::kind) > 0;
}

Index StagePlan::sizeAt(int level, const TermPlan& term, const Geometry& fixed) const {
  return sizeAfter(fixedPyramids[term.fixedPyramid].levels[level].steps, fixed.size);
}

int64_t StagePlan::samplesAt(int level, const TermPlan& term, const Geometry& fixed) const {
  const SamplerSettings sampler =
      term.metric.usesSampler ? levels[level].samplers[term.sampler] : SamplerSettings{};
  return sampler.isRandom() ? sampler.count : product(sizeAt(level, term, fixed)) / product(sampler.gridStep);
}

}  // namespace warpix
