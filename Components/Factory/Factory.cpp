// The one list of components and their keys.

#include "Components/Factory/Factory.h"

#include <fmt/format.h>

#include "Common/Base/NearestNames.h"
#include "Components/Factory/Catalogue.h"

namespace warpix {
namespace {

template <class Maker>
struct Kind {
  struct Entry {
    std::string name;
    Maker make;
    KeyList keys{};
    Needs needs = Needs::Nothing;
  };

  KindInfo info;
  std::vector<Entry> entries;

  KindInfo described() const {
    KindInfo whole = info;
    for (const Entry& entry : entries) whole.components.push_back({entry.name, entry.keys, entry.needs});
    return whole;
  }
};

template <class Component>
using KindOf = Kind<Component (*)(const ComponentKeys&)>;

const auto& registrations() {
  static const Kind<RegistrationKind> kind{
      {.key = "Registration",
       .fallback = "MultiResolutionRegistration",
       .sharedKeys = "NumberOfResolutions=3 FixedImageDimension MovingImageDimension "
                     "FixedInternalImagePixelType=float MovingInternalImagePixelType=float "
                     "UseDirectionCosines=true RandomSeed=121212 PrintErrorMessages=true OpenCLDeviceType "
                     "OpenCLDeviceID ErodeMask=true ErodeFixedMask ErodeMovingMask "
                     "WriteFinalTransformParameters=true WriteTransformParametersEachResolution=false "
                     "WriteTransformParametersEachIteration=false WriteIterationInfo=true "
                     "OutputTransformParameterFileFormat ITKTransformOutputFileNameExtension "
                     "WriteITKCompositeTransform=false",
       .missing = "MultiResolutionRegistrationWithFeatures"},
      {
          {"MultiResolutionRegistration", RegistrationKind::SingleMetric},
          {"MultiMetricMultiResolutionRegistration", RegistrationKind::MultiMetric,
           "Metric0Weight UseRelativeWeights=false Metric0RelativeWeight Metric0Use"},
      }};
  return kind;
}

Kind<decltype(&genericPyramid)> pyramids(Side side) {
  const std::string own = nameOf(side);
  const KeyList generic = fmt::format(
      "ImagePyramidRescaleSchedule {0}ImagePyramidRescaleSchedule ImagePyramidSmoothingSchedule "
      "{0}ImagePyramidSmoothingSchedule ImagePyramidUseShrinkImageFilter=false",
      own);
  return {{.key = own + "ImagePyramid",
           .fallback = own + "SmoothingImagePyramid",
           .sharedKeys = fmt::format("ImagePyramidSchedule {0}ImagePyramidSchedule {0}ImagePyramid0Schedule "
                                     "WritePyramidImagesAfterEachResolution=false "
                                     "OpenCL{0}GenericImagePyramidUseOpenCL=true",
                                     own),
           .missing = ""},
          {
              {own + "SmoothingImagePyramid", smoothingPyramid},
              {own + "RecursiveImagePyramid", recursivePyramid},
              {own + "ShrinkingImagePyramid", shrinkingPyramid},
              {own + "GenericImagePyramid", genericPyramid, generic},
              {"OpenCL" + own + "GenericImagePyramid", genericPyramid, generic},
          }};
}

const auto& samplers() {
  static const KeyList random = "NumberOfSpatialSamples=5000";
  static const KeyList coordinates =
      random + " FixedImageBSplineInterpolationOrder=1 UseRandomSampleRegion=false SampleRegionSize";
  static const KindOf<SamplerSettings> kind{
      {.key = "ImageSampler", .fallback = "Random", .sharedKeys = "", .missing = ""},
      {
          {"Random", randomSampler, random},
          {"RandomCoordinate", randomCoordinateSampler, coordinates},
          // A metric gives its sampler one image and one mask, so there is no overlap to find.
          {"MultiInputRandomCoordinate", randomCoordinateSampler, coordinates},
          {"RandomSparseMask", randomSparseMaskSampler, random},
          {"Grid", gridSampler, "SampleGridSpacing=2"},
          {"Full", fullSampler},
      }};
  return kind;
}

const auto& interpolators() {
  static const KeyList order = "BSplineInterpolationOrder=1";
  static const KindOf<Interpolator> kind{
      {.key = "Interpolator",
       .fallback = "BSplineInterpolator",
       .sharedKeys = "",
       .missing = "RayCastInterpolator"},
      {
          {"NearestNeighborInterpolator", nearestInterpolator},
          {"LinearInterpolator", linearInterpolator},
          {"BSplineInterpolator", bsplineInterpolator, order},
          {"BSplineInterpolatorFloat", bsplineInterpolator, order},
          {"ReducedDimensionBSplineInterpolator", reducedDimensionInterpolator, order},
      }};
  return kind;
}

const auto& metrics() {
  static const KeyList histogram =
      "NumberOfHistogramBins=32 NumberOfFixedHistogramBins NumberOfMovingHistogramBins "
      "FixedKernelBSplineOrder=0 MovingKernelBSplineOrder=3 FixedLimitRangeRatio=0.01 "
      "MovingLimitRangeRatio=0.01";
  static const KeyList groupwise = "UseZeroAverageDisplacementConstraint SubtractMean=true";
  static const KindOf<Metric> kind{
      {.key = "Metric",
       .fallback = "",
       .sharedKeys = "CheckNumberOfSamples=true RequiredRatioOfValidSamples=0.25 MovingImageDerivativeScales "
                     "ScaleGradientWithRespectToMovingImageOrientation=false ShowExactMetricValue=false "
                     "ExactMetricSampleGridSpacing=1 ExactMetricEveryXIterations=1",
       .missing = "KNNGraphAlphaMutualInformation NormalizedGradientCorrelation GradientDifference "
                  "PatternIntensity StatisticalShapePenalty MissingStructurePenalty PolydataDummyPenalty "
                  "SumSquaredTissueVolumeDifference DistancePreservingRigidityPenalty PCAMetric "
                  "SumOfPairwiseCorrelationCoefficientsMetric MutualInformationHistogram "
                  "ViolaWellsMutualInformation"},
      {
          {"AdvancedMattesMutualInformation", mutualInformationMetric,
           histogram + " UseJacobianPreconditioning=false FiniteDifferenceDerivative=false"},
          {"NormalizedMutualInformation", normalizedInformationMetric, histogram},
          {"AdvancedNormalizedCorrelation", correlationMetric, "SubtractMean"},
          {"AdvancedMeanSquares", meanSquaresMetric, "UseNormalization=false"},
          {"LocalNormalizedCorrelation", localCorrelationMetric,
           "LocalCorrelationRadius=2 LocalCorrelationEmphasis=0 LocalContrastFloor=0.05"},
          {"MIND", selfSimilarityMetric, "MINDSigma=0.8 MINDDistance=1 LocalContrastFloor=0.05"},
          {"AdvancedKappaStatistic", kappaMetric,
           "UseComplement=true UseForegroundValue=true ForegroundValue=1"},
          {"CorrespondingPointsEuclideanDistanceMetric", correspondingPointsMetric, "", Needs::PointSets},
          {"VarianceOverLastDimensionMetric", varianceOverLastDimensionMetric,
           groupwise +
               " SampleLastDimensionRandomly=false NumSamplesLastDimension=10 NumAdditionalSamplesFixed=0 "
               "ReducedDimensionIndex=0",
           Needs::Series},
          {"PCAMetric2", pcaMetric2, groupwise, Needs::Series},
          {"DisplacementMagnitudePenalty", displacementMagnitudePenalty},
          {"TransformBendingEnergyPenalty", bendingEnergyPenalty},
          {"TransformDiffusionPenalty", diffusionPenalty},
          {"TransformRigidityPenalty", rigidityPenalty,
           "FixedRigidityImageName MovingRigidityImageName DilateRigidityImages=true "
           "DilationRadiusMultiplier=1 "
           "LinearityConditionWeight=1 OrthonormalityConditionWeight=1 PropernessConditionWeight=1 "
           "UseLinearityCondition=true UseOrthonormalityCondition=true UsePropernessCondition=true "
           "CalculateLinearityCondition=true CalculateOrthonormalityCondition=true "
           "CalculatePropernessCondition=true"},
      }};
  return kind;
}

const auto& optimizers() {
  static const KindOf<Optimizer> kind{
      {.key = "Optimizer",
       .fallback = "",
       .sharedKeys = "NewSamplesEveryIteration=false MaximumNumberOfSamplingAttempts=0",
       .missing = "Powell ConjugateGradient ConjugateGradientFRPR Simplex FullSearch CMAEvolutionStrategy "
                  "FiniteDifferenceGradientDescent SimultaneousPerturbation RSGDEachParameterApart AdaGrad "
                  "AdaptiveStochasticLBFGS AdaptiveStochasticVarianceReducedGradient "
                  "PreconditionedGradientDescent PreconditionedStochasticGradientDescent"},
      {
          {"AdaptiveStochasticGradientDescent", adaptiveStochasticGradientDescent,
           "MaximumNumberOfIterations=500 AutomaticParameterEstimation=true SP_a=400 SP_A=20 SP_alpha=0.602 "
           "UseAdaptiveStepSizes=true UseCruzAcceleration UseConstantStep=false SigmoidInitialTime=0 "
           "SigmoidMax=1 SigmoidMin=-0.8 SigmoidScale=1e-8 SigmoidScaleFactor=0.1 "
           "ASGDParameterEstimationMethod=Original MaximumStepLength MaximumStepLengthRatio=1 "
           "NumberOfJacobianMeasurements NumberOfGradientMeasurements NumberOfSamplesForExactGradient=100000 "
           "NoiseCompensation=true"},
          {"StandardGradientDescent", standardGradientDescent,
           "MaximumNumberOfIterations=500 SP_a=400 SP_A=50 SP_alpha=0.602"},
          {"RegularStepGradientDescent", regularStepGradientDescent,
           "MaximumNumberOfIterations=500 MaximumStepLength MinimumStepLength RelaxationFactor=0.5 "
           "MinimumGradientMagnitude=1e-8"},
          {"QuasiNewtonLBFGS", quasiNewtonLBFGS,
           "MaximumNumberOfIterations=100 LBFGSUpdateAccuracy=5 GradientMagnitudeTolerance=1e-6 StepLength=1 "
           "MaximumNumberOfLineSearchIterations=20 LineSearchValueTolerance=1e-4 "
           "LineSearchGradientTolerance=0.9 "
           "StopIfWolfeNotSatisfied=true GenerateLineSearchIterations=false"},
          {"Adam", adam,
           "MaximumNumberOfIterations=100 MaximumStepLength FinalStepLengthRatio=0.2 AdamBeta1=0.9 "
           "AdamBeta2=0.99 AdamEpsilon=0.1"},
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
                          keys.get("UseCyclicTransform", false));
}

const auto& transforms() {
  static const KeyList placed =
      "AutomaticTransformInitialization=false AutomaticTransformInitializationMethod=GeometricalCenter";
  static const KeyList centred =
      "CenterOfRotation CenterOfRotationPoint Scales AutomaticScalesEstimation=false";
  static const KeyList spaced =
      "FinalGridSpacingInPhysicalUnits=8 FinalGridSpacingInVoxels GridSpacingSchedule";
  static const KeyList grid = "BSplineTransformSplineOrder=3 " + spaced;
  static const KeyList stacked = centred + " AutomaticScalesEstimationStackTransform=false";
  static const KeyList bspline = grid + " PassiveEdgeWidth=0 UseCyclicTransform=false";
  static const KindOf<std::unique_ptr<TransformModel>> kind{
      {.key = "Transform",
       .fallback = "",
       .sharedKeys = "HowToCombineTransforms=Compose",
       .missing =
           "AffineDTITransform AffineLogTransform SplineKernelTransform DeformationFieldTransform "
           "MultiBSplineTransformWithNormal BSplineTransformWithDiffusion WeightedCombinationTransform"},
      {
          {"TranslationTransform", linearModel<LinearKind::Translation>, placed},
          {"EulerTransform", linearModel<LinearKind::Euler>, placed + " " + centred},
          {"SimilarityTransform", linearModel<LinearKind::Similarity>, placed + " " + centred},
          {"AffineTransform", linearModel<LinearKind::Affine>,
           placed + " " + centred +
               " CenterOfGravityUsesLowerThreshold=false LowerThresholdForCenterGravity=500 "
               "NumberOfSamplesForCenteredTransformInitialization=10000"},
          {"BSplineTransform", bsplineModel, bspline},
          {"RecursiveBSplineTransform", bsplineModel, bspline},
          {"DiffeomorphicTransform", makeDiffeomorphicModel,
           spaced + " UpdateSmoothingInCells=1 MinimumJacobianDeterminant=0.01"},
          {"TranslationStackTransform", linearStackModel<LinearKind::Translation>, "", Needs::Series},
          {"EulerStackTransform", linearStackModel<LinearKind::Euler>, stacked, Needs::Series},
          {"AffineLogStackTransform", linearStackModel<LinearKind::Affine>, stacked, Needs::Series},
          {"BSplineStackTransform", makeBSplineStackModel, grid + " PassiveEdgeWidth=0", Needs::Series},
      }};
  return kind;
}

// Made from the value of FinalBSplineInterpolationOrder.
const auto& finalInterpolators() {
  static const KeyList order = "FinalBSplineInterpolationOrder=3";
  static const Kind<Interpolator (*)(int)> kind{
      {.key = "ResampleInterpolator",
       .fallback = "FinalBSplineInterpolator",
       .sharedKeys = "",
       .missing = "FinalRayCastInterpolator"},
      {
          {"FinalBSplineInterpolator", [](int given) { return Interpolator{given}; }, order},
          {"FinalBSplineInterpolatorFloat", [](int given) { return Interpolator{given}; }, order},
          {"FinalReducedDimensionBSplineInterpolator",
           [](int given) { return Interpolator{.order = given, .staysInFrame = true}; }, order},
          {"FinalLinearInterpolator",
           [](int /*given*/) {
             return Interpolator{1, true};
           }},
          {"FinalNearestNeighborInterpolator", [](int /*given*/) { return Interpolator{0}; }},
      }};
  return kind;
}

const auto& resamplers() {
  static const Kind<bool> kind{
      {.key = "Resampler",
       .fallback = "DefaultResampler",
       .sharedKeys =
           "DefaultPixelValue=0 ResultImageName=result ResultImageFormat=mhd ResultImagePixelType=short "
           "CompressResultImage=false WriteResultImage=true WriteResultImageAfterEachResolution=false "
           "WriteResultImageAfterEachIteration=false OpenCLResamplerUseOpenCL=true",
       .missing = ""},
      {{"DefaultResampler", true}, {"OpenCLResampler", true}}};
  return kind;
}

[[noreturn]] void refuse(const ParameterMap& keys, const KindInfo& kind, const std::string& name) {
  std::vector<std::string> known;
  known.reserve(kind.components.size());
  for (const ComponentInfo& component : kind.components) known.push_back(component.name);
  const std::string all = fmt::format("warpix has {}.", fmt::join(known, ", "));
  if (name.empty()) keys.reject(kind.key, "is needed. " + all);
  if (fmt::format(" {} ", kind.missing).find(" " + name + " ") != std::string::npos) {
    keys.reject(kind.key, fmt::format("names {}, which warpix cannot register with. Run this file with the "
                                      "original elastix, or choose another component. {}",
                                      name, all));
  }
  const std::vector<std::string> nearest = nearestNames(name, known);
  keys.reject(kind.key, fmt::format("names the unknown component \"{}\". {}", name,
                                    nearest.empty() ? all
                                                    : fmt::format("The nearest that warpix has: {}.",
                                                                  fmt::join(nearest, ", "))));
}

template <class Maker>
Maker choose(const ParameterMap& keys, const Kind<Maker>& kind, int position = 0) {
  const std::string name = keys.find<std::string>(kind.info.key, position).value_or(kind.info.fallback);
  for (const auto& entry : kind.entries) {
    if (entry.name == name) return entry.make;
  }
  refuse(keys, kind.described(), name);
}

template <class Component>
Component make(ComponentKeys& keys, const KindOf<Component>& kind, int position = 0) {
  keys.label = kind.info.key + std::to_string(position);
  return choose(keys.map, kind, position)(keys);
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

RegistrationKind registrationKindOf(const ParameterMap& keys) { return choose(keys, registrations()); }

Pyramid makePyramid(ComponentKeys keys, Side side, int position, Log& log) {
  const auto kind = pyramids(side);
  keys.label = kind.info.key + std::to_string(position);
  Pyramid pyramid = choose(keys.map, kind, position)(keys, side, log);
  pyramid.mayUseDevice =
      keys.map.get(fmt::format("OpenCL{}GenericImagePyramidUseOpenCL", nameOf(side)), true);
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
  const int order = keys.get("FinalBSplineInterpolationOrder", 3);
  if (order < 0 || order > 5) keys.reject("FinalBSplineInterpolationOrder", "must be from 0 to 5.");
  return choose(keys, finalInterpolators())(order);
}

void checkResampler(const ParameterMap& keys) { choose(keys, resamplers()); }

}  // namespace warpix
