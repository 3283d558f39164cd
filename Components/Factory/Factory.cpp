// The one list of components. Keys/KeyLists.cpp has their keys.

#include "Components/Factory/Factory.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/NearestNames.h"
#include "Components/Factory/Catalogue.h"
#include "Components/Models/AffineFormModel.h"
#include "Components/Models/CombinationModel.h"
#include "Components/Models/LandmarkModel.h"
#include "Components/Models/SlidingModel.h"

namespace warpix {
namespace {

template <class Maker>
struct Kind {
  struct Entry {
    std::string name;
    Maker make;
    Needs needs = Needs::Nothing;
    std::string sameAs{};  // the component whose keys it has, if it is only another name

    const std::string& owner() const { return sameAs.empty() ? name : sameAs; }
  };

  KindInfo info;
  std::vector<Entry> entries;

  KindInfo described() const {
    KindInfo whole = info;
    whole.sharedKeys = keysOf(info.key);
    for (const Entry& entry : entries)
      whole.components.push_back({entry.name, keysOf(entry.owner()), entry.needs});
    return whole;
  }
};

template <class Component>
using KindOf = Kind<Component (*)(const ComponentKeys&)>;

const auto& registrations() {
  static const Kind<RegistrationKind> kind{
      {.key = "Registration", .fallback = "MultiResolutionRegistration"},
      {
          {"MultiResolutionRegistration", RegistrationKind::SingleMetric},
          {"MultiMetricMultiResolutionRegistration", RegistrationKind::MultiMetric},
          {"MultiResolutionRegistrationWithFeatures", RegistrationKind::Features, Needs::Features},
      }};
  return kind;
}

Kind<decltype(&genericPyramid)> pyramids(Side side) {
  const std::string own = nameOf(side);
  return {{.key = own + "ImagePyramid", .fallback = own + "SmoothingImagePyramid"},
          {
              {own + "SmoothingImagePyramid", smoothingPyramid},
              {own + "RecursiveImagePyramid", recursivePyramid},
              {own + "ShrinkingImagePyramid", shrinkingPyramid},
              {own + "GenericImagePyramid", genericPyramid},
              {.name = "OpenCL" + own + "GenericImagePyramid",
               .make = genericPyramid,
               .sameAs = own + "GenericImagePyramid"},
          }};
}

const auto& samplers() {
  static const KindOf<SamplerSettings> kind{
      {.key = "ImageSampler", .fallback = "Random"},
      {
          {"Random", randomSampler},
          {"RandomCoordinate", randomCoordinateSampler},
          // Every sampler keeps to the overlap of its metric's fixed images.
          {.name = "MultiInputRandomCoordinate",
           .make = randomCoordinateSampler,
           .sameAs = "RandomCoordinate"},
          {"RandomSparseMask", randomSparseMaskSampler},
          {"Grid", gridSampler},
          {"Full", fullSampler},
      }};
  return kind;
}

const auto& interpolators() {
  static const KindOf<Interpolator> kind{
      {.key = "Interpolator", .fallback = "BSplineInterpolator"},
      {
          {"NearestNeighborInterpolator", nearestInterpolator},
          {"LinearInterpolator", linearInterpolator},
          {"BSplineInterpolator", bsplineInterpolator},
          {.name = "BSplineInterpolatorFloat", .make = bsplineInterpolator, .sameAs = "BSplineInterpolator"},
          {"ReducedDimensionBSplineInterpolator", reducedDimensionInterpolator},
          {"RayCastInterpolator", rayCastInterpolator, Needs::XRays},
      }};
  return kind;
}

const auto& metrics() {
  static const KindOf<Metric> kind{
      {.key = "Metric",
       .missing = "Impact=MIND MutualInformationHistogram=AdvancedMattesMutualInformation "
                  "ViolaWellsMutualInformation=AdvancedMattesMutualInformation"},
      {
          {"AdvancedMattesMutualInformation", mutualInformationMetric},
          {"NormalizedMutualInformation", normalizedInformationMetric},
          {"AdvancedNormalizedCorrelation", correlationMetric},
          {"AdvancedMeanSquares", meanSquaresMetric},
          {"LocalNormalizedCorrelation", localCorrelationMetric},
          {"MIND", selfSimilarityMetric},
          {"AdvancedKappaStatistic", kappaMetric},
          {"SumSquaredTissueVolumeDifference", tissueVolumeMetric},
          {"NormalizedGradientCorrelation", gradientCorrelationMetric, Needs::XRays},
          {"GradientDifference", gradientDifferenceMetric, Needs::XRays},
          {"PatternIntensity", patternIntensityMetric, Needs::XRays},
          {"KNNGraphAlphaMutualInformation", graphInformationMetric},
          {"CorrespondingPointsEuclideanDistanceMetric", correspondingPointsMetric, Needs::PointSets},
          {"StatisticalShapePenalty", statisticalShapePenalty, Needs::Meshes},
          {"MissingStructurePenalty", missingStructurePenalty, Needs::Meshes},
          {"PolydataDummyPenalty", polydataDummyPenalty, Needs::Meshes},
          {"VarianceOverLastDimensionMetric", varianceOverLastDimensionMetric, Needs::Series},
          {"PCAMetric", pcaMetric, Needs::Series},
          {"PCAMetric2", pcaMetric2, Needs::Series},
          {"SumOfPairwiseCorrelationCoefficientsMetric", pairwiseCorrelationMetric, Needs::Series},
          {"DisplacementMagnitudePenalty", displacementMagnitudePenalty},
          {"TransformBendingEnergyPenalty", bendingEnergyPenalty},
          {"TransformDiffusionPenalty", diffusionPenalty},
          {"TransformRigidityPenalty", rigidityPenalty},
          {"DistancePreservingRigidityPenalty", distancePreservingPenalty},
      }};
  return kind;
}

const auto& optimizers() {
  static const KindOf<Optimizer> kind{
      {.key = "Optimizer",
       .missing = "ConjugateGradientFRPR=ConjugateGradient RSGDEachParameterApart=RegularStepGradientDescent "
                  "AdaGrad=Adam AdaptiveStochasticLBFGS=AdaptiveStochasticGradientDescent "
                  "AdaptiveStochasticVarianceReducedGradient=AdaptiveStochasticGradientDescent "
                  "PreconditionedGradientDescent=PreconditionedStochasticGradientDescent"},
      {
          {"AdaptiveStochasticGradientDescent", adaptiveStochasticGradientDescent},
          {"StandardGradientDescent", standardGradientDescent},
          {"RegularStepGradientDescent", regularStepGradientDescent},
          {"QuasiNewtonLBFGS", quasiNewtonLBFGS},
          {"ConjugateGradient", conjugateGradient},
          {"PreconditionedStochasticGradientDescent", preconditionedStochasticGradientDescent},
          {"Powell", powell},
          {"Simplex", simplex},
          {"CMAEvolutionStrategy", cmaEvolutionStrategy},
          {"FullSearch", fullSearch},
          {"FiniteDifferenceGradientDescent", finiteDifferenceGradientDescent},
          {"SimultaneousPerturbation", simultaneousPerturbation},
          {"Adam", adam},
      }};
  return kind;
}

template <LinearKind kind>
std::unique_ptr<TransformModel> linearModel(const ComponentKeys& keys) {
  return makeLinearModel(keys, kind);
}

template <LinearKind kind>
std::unique_ptr<TransformModel> linearStackModel(const ComponentKeys& keys) {
  return makeLinearStackModel(keys, kind);
}

std::unique_ptr<TransformModel> bsplineModel(const ComponentKeys& keys) {
  return makeBSplineModel(keys, keys.map.require<std::string>("Transform"),
                          keys.get<bool>("UseCyclicTransform"));
}

const auto& transforms() {
  static const KindOf<std::unique_ptr<TransformModel>> kind{
      {.key = "Transform",
       .missing = "DeformationFieldTransform=DiffeomorphicTransform ExternalTransform=BSplineTransform "
                  "BSplineTransformWithDiffusion=DiffeomorphicTransform"},
      {
          {"TranslationTransform", linearModel<LinearKind::Translation>},
          {"EulerTransform", linearModel<LinearKind::Euler>},
          {"SimilarityTransform", linearModel<LinearKind::Similarity>},
          {"AffineTransform", linearModel<LinearKind::Affine>},
          {"AffineLogTransform", makeAffineLogModel},
          {"AffineDTITransform", makeAffineDTIModel},
          {"BSplineTransform", bsplineModel},
          {.name = "RecursiveBSplineTransform", .make = bsplineModel, .sameAs = "BSplineTransform"},
          {"MultiBSplineTransformWithNormal", makeSlidingModel, Needs::Labels},
          {"DiffeomorphicTransform", makeDiffeomorphicModel},
          {"SplineKernelTransform", makeLandmarkModel, Needs::Landmarks},
          {"WeightedCombinationTransform", makeCombinationModel, Needs::SubTransforms},
          {"TranslationStackTransform", linearStackModel<LinearKind::Translation>, Needs::Series},
          {"EulerStackTransform", linearStackModel<LinearKind::Euler>, Needs::Series},
          {"AffineLogStackTransform", linearStackModel<LinearKind::Affine>, Needs::Series},
          {"BSplineStackTransform", makeBSplineStackModel, Needs::Series},
      }};
  return kind;
}

// Made from the value of FinalBSplineInterpolationOrder.
const auto& finalInterpolators() {
  const auto spline = [](const ParameterMap& /*keys*/, int given) { return Interpolator{given}; };
  static const Kind<Interpolator (*)(const ParameterMap&, int)> kind{
      {.key = "ResampleInterpolator", .fallback = "FinalBSplineInterpolator"},
      {
          {"FinalBSplineInterpolator", spline},
          {.name = "FinalBSplineInterpolatorFloat", .make = spline, .sameAs = "FinalBSplineInterpolator"},
          {"FinalReducedDimensionBSplineInterpolator",
           [](const ParameterMap& /*keys*/, int given) {
             return Interpolator{.order = given, .staysInFrame = true};
           }},
          {"FinalLinearInterpolator",
           [](const ParameterMap& /*keys*/, int /*given*/) {
             return Interpolator{1, true};
           }},
          {"FinalNearestNeighborInterpolator",
           [](const ParameterMap& /*keys*/, int /*given*/) { return Interpolator{0}; }},
          {"FinalRayCastInterpolator",
           [](const ParameterMap& keys, int /*given*/) {
             return Interpolator{.rays = readFinalRayCasting(keys)};
           },
           Needs::XRays},
      }};
  return kind;
}

const auto& resamplers() {
  static const Kind<bool> kind{{.key = "Resampler", .fallback = "DefaultResampler"},
                               {{"DefaultResampler", true}, {"OpenCLResampler", true}}};
  return kind;
}

[[noreturn]] void refuse(const ParameterMap& keys, const KindInfo& kind, const std::string& name) {
  std::vector<std::string> known;
  known.reserve(kind.components.size());
  for (const ComponentInfo& component : kind.components) known.push_back(component.name);
  const std::string all = fmt::format("warpix has {}.", fmt::join(known, ", "));
  if (name.empty()) keys.reject(kind.key, "is needed. " + all);
  for (const auto& [missing, alternative] : keysIn(kind.missing)) {
    if (missing != name) continue;
    keys.reject(kind.key,
                fmt::format("names {}, which warpix cannot register with. The nearest that it has is "
                            "{}. Use that, or run this file with the original elastix.",
                            name, alternative));
  }
  const std::vector<std::string> nearest = nearestNames(name, known);
  keys.reject(kind.key, fmt::format("names the unknown component \"{}\". {}", name,
                                    nearest.empty() ? all
                                                    : fmt::format("The nearest that warpix has: {}.",
                                                                  fmt::join(nearest, ", "))));
}

template <class Maker>
const auto& choose(const ParameterMap& keys, const Kind<Maker>& kind, int position = 0) {
  const std::string name = keys.find<std::string>(kind.info.key, position).value_or(kind.info.fallback);
  for (const auto& entry : kind.entries) {
    if (entry.name == name) return entry;
  }
  refuse(keys, kind.described(), name);
}

template <class Component>
Component make(ComponentKeys& keys, const KindOf<Component>& kind, int position = 0) {
  keys.label = kind.info.key + std::to_string(position);
  const auto& entry = choose(keys.map, kind, position);
  keys.owner = entry.owner();
  return entry.make(keys);
}

}  // namespace

const std::vector<KindInfo>& catalogue() {
  static const std::vector<KindInfo> kinds{
      registrations().described(), pyramids(Side::Fixed).described(), pyramids(Side::Moving).described(),
      samplers().described(),      interpolators().described(),       metrics().described(),
      optimizers().described(),    transforms().described(),          finalInterpolators().described(),
      resamplers().described()};
  return kinds;
}

RegistrationKind registrationKindOf(const ParameterMap& keys) { return choose(keys, registrations()).make; }

Pyramid makePyramid(ComponentKeys keys, Side side, int position, Log& log) {
  const auto kind = pyramids(side);
  keys.label = kind.info.key + std::to_string(position);
  Pyramid pyramid = choose(keys.map, kind, position).make(keys, side, log);
  pyramid.mayUseDevice =
      setting<bool>(keys.map, fmt::format("OpenCL{}GenericImagePyramidUseOpenCL", nameOf(side)));
  return pyramid;
}

SamplerSettings makeSampler(ComponentKeys keys, int position) { return make(keys, samplers(), position); }

Interpolator makeInterpolator(ComponentKeys keys, int position) {
  return make(keys, interpolators(), position);
}

Metric makeMetric(ComponentKeys keys, int position) { return make(keys, metrics(), position); }

Optimizer makeOptimizer(ComponentKeys keys) { return make(keys, optimizers()); }

std::unique_ptr<TransformModel> makeTransformModel(ComponentKeys keys) { return make(keys, transforms()); }

Interpolator makeFinalInterpolator(const ParameterMap& keys) {
  constexpr auto usualKey = "FinalBSplineInterpolationOrder",
                 olderKey = "FinalReducedDimensionBSplineInterpolationOrder";
  const auto& entry = choose(keys, finalInterpolators());
  const bool isOlder =
      entry.name == "FinalReducedDimensionBSplineInterpolator" && keys.has(olderKey) && !keys.has(usualKey);
  const int order = isOlder ? keys.require<int>(olderKey) : setting<int>(keys, usualKey);
  if (order < 0 || order > 5) keys.reject(isOlder ? olderKey : usualKey, "must be from 0 to 5.");
  return entry.make(keys, order);
}

void checkResampler(const ParameterMap& keys) { choose(keys, resamplers()); }

bool takesOrder(const ParameterMap& keys) {
  return keysOf(choose(keys, finalInterpolators()).owner()).find("FinalBSplineInterpolationOrder") !=
         KeyList::npos;
}

}  // namespace warpix
