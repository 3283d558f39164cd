#include "Components/Keys/KeyLists.h"

#include <algorithm>
#include <map>

#include "Common/Base/Words.h"

namespace warpix {
namespace {

// Owners, and the keys that they share.
constexpr std::pair<std::string_view, std::string_view> lists[] = {
    {"Registration",
     "NumberOfResolutions=3 FixedImageDimension MovingImageDimension FixedInternalImagePixelType=float "
     "MovingInternalImagePixelType=float UseDirectionCosines=true RandomSeed=121212 "
     "PrintErrorMessages=true OpenCLDeviceType OpenCLDeviceID ErodeMask=true ErodeFixedMask "
     "ErodeMovingMask WriteFinalTransformParameters=true WriteTransformParametersEachResolution=false "
     "WriteTransformParametersEachIteration=false WriteIterationInfo=true "
     "OutputTransformParameterFileFormat=txt ITKTransformOutputFileNameExtension "
     "WriteITKCompositeTransform=false KeepStartIfBetter=false UseAllChannels=false "
     "OverviewVoxelSize FinestVoxelSize"},
    {"MultiMetricMultiResolutionRegistration",
     "Metric0Weight UseRelativeWeights=false Metric0RelativeWeight Metric0Use=true"},
    {"MultiResolutionRegistrationWithFeatures", "FixedImageInterpolatorBSplineOrder=1"},

    {"FixedImagePyramid MovingImagePyramid",
     "ImagePyramidSchedule WritePyramidImagesAfterEachResolution=false"},
    {"FixedImagePyramid",
     "FixedImagePyramidSchedule FixedImagePyramid0Schedule OpenCLFixedGenericImagePyramidUseOpenCL=true"},
    {"MovingImagePyramid",
     "MovingImagePyramidSchedule MovingImagePyramid0Schedule OpenCLMovingGenericImagePyramidUseOpenCL=true"},
    {"FixedGenericImagePyramid MovingGenericImagePyramid",
     "ImagePyramidRescaleSchedule ImagePyramidSmoothingSchedule ImagePyramidUseShrinkImageFilter=false"},
    {"FixedGenericImagePyramid", "FixedImagePyramidRescaleSchedule FixedImagePyramidSmoothingSchedule"},
    {"MovingGenericImagePyramid", "MovingImagePyramidRescaleSchedule MovingImagePyramidSmoothingSchedule"},

    {"Random RandomCoordinate RandomSparseMask", "NumberOfSpatialSamples=5000"},
    {"RandomCoordinate",
     "FixedImageBSplineInterpolationOrder=1 UseRandomSampleRegion=false SampleRegionSize"},
    {"Grid", "SampleGridSpacing=2"},
    {"BSplineInterpolator ReducedDimensionBSplineInterpolator", "BSplineInterpolationOrder=1"},
    {"RayCastInterpolator FinalRayCastInterpolator", "FocalPoint PreParameters Threshold=0"},

    {"Metric",
     "CheckNumberOfSamples=true RequiredRatioOfValidSamples=0.25 MovingImageDerivativeScales "
     "ScaleGradientWithRespectToMovingImageOrientation=false ShowExactMetricValue=false "
     "ExactMetricSampleGridSpacing=1 ExactMetricEveryXIterations=1"},
    {"AdvancedMattesMutualInformation NormalizedMutualInformation",
     "NumberOfHistogramBins=32 NumberOfFixedHistogramBins NumberOfMovingHistogramBins "
     "FixedKernelBSplineOrder=0 MovingKernelBSplineOrder=3 FixedLimitRangeRatio=0.01 "
     "MovingLimitRangeRatio=0.01"},
    {"AdvancedMattesMutualInformation", "UseJacobianPreconditioning=false FiniteDifferenceDerivative=false"},
    {"AdvancedNormalizedCorrelation", "SubtractMean"},
    {"AdvancedMeanSquares", "UseNormalization=false"},
    {"LocalNormalizedCorrelation",
     "LocalCorrelationRadius=2 LocalCorrelationEmphasis=0 InverseCorrelationWeight=1 "
     "ScaleToWholeImage=false"},
    {"MIND", "MINDSigma=0.8 MINDDistance=1"},
    {"LocalNormalizedCorrelation MIND", "LocalContrastFloor=0.05"},
    {"AdvancedKappaStatistic", "UseComplement=true UseForegroundValue=true ForegroundValue=1"},
    {"SumSquaredTissueVolumeDifference", "AirValue=-1000 TissueValue=55"},
    {"PatternIntensity", "Sigma=100 OptimizeNormalizationFactor=false"},
    {"StatisticalShapePenalty MissingStructurePenalty PolydataDummyPenalty",
     "FixedMeshFileName WriteResultMeshAfterEachResolution=false WriteResultMeshAfterEachIteration=false "
     "ResultMeshFormat=vtk"},
    {"StatisticalShapePenalty",
     "ShapeMeanFileName ShapeCovarianceFileName ShapeEigenvectorsFileName ShapeEigenvaluesFileName "
     "NormalizedShapeModel=true ShapeModelCalculation=0 ShrinkageIntensity=0.5 BaseVariance=1000 "
     "CentroidXVariance=10 CentroidYVariance=10 CentroidZVariance=10 SizeVariance=10 CutOffValue=0 "
     "CutOffSharpness=2"},
    {"KNNGraphAlphaMutualInformation",
     "Alpha=0.5 KNearestNeighbours=20 AvoidDivisionBy=1e-5 TreeSearchType=Standard"},
    {"VarianceOverLastDimensionMetric PCAMetric PCAMetric2 SumOfPairwiseCorrelationCoefficientsMetric",
     "UseZeroAverageDisplacementConstraint SubtractMean=true"},
    {"PCAMetric", "NumEigenValues=6"},
    {"VarianceOverLastDimensionMetric",
     "SampleLastDimensionRandomly=false NumSamplesLastDimension=10 NumAdditionalSamplesFixed=0 "
     "ReducedDimensionIndex=0"},
    {"TransformRigidityPenalty",
     "FixedRigidityImageName MovingRigidityImageName DilateRigidityImages=true DilationRadiusMultiplier=1 "
     "LinearityConditionWeight=1 OrthonormalityConditionWeight=1 PropernessConditionWeight=1 "
     "UseLinearityCondition=true UseOrthonormalityCondition=true UsePropernessCondition=true "
     "CalculateLinearityCondition=true CalculateOrthonormalityCondition=true "
     "CalculatePropernessCondition=true"},
    {"DistancePreservingRigidityPenalty", "SegmentedImageName PenaltyGridSpacingInVoxels=1"},

    {"Optimizer", "NewSamplesEveryIteration=false MaximumNumberOfSamplingAttempts=0"},
    {"AdaptiveStochasticGradientDescent",
     "MaximumNumberOfIterations=500 AutomaticParameterEstimation=true SP_a=400 SP_A=20 SP_alpha=0.602 "
     "UseAdaptiveStepSizes=true UseCruzAcceleration UseConstantStep=false SigmoidInitialTime=0 "
     "SigmoidMax=1 SigmoidMin=-0.8 SigmoidScale=1e-8 SigmoidScaleFactor=0.1 "
     "ASGDParameterEstimationMethod=Original MaximumStepLength MaximumStepLengthRatio=1 "
     "NumberOfJacobianMeasurements NumberOfGradientMeasurements NumberOfSamplesForExactGradient=100000 "
     "NoiseCompensation=true"},
    {"StandardGradientDescent", "MaximumNumberOfIterations=500 SP_a=400 SP_A=50 SP_alpha=0.602"},
    {"RegularStepGradientDescent",
     "MaximumNumberOfIterations=500 MaximumStepLength MinimumStepLength RelaxationFactor=0.5 "
     "MinimumGradientMagnitude=1e-8"},
    {"QuasiNewtonLBFGS", "LBFGSUpdateAccuracy=5"},
    {"ConjugateGradient", "ConjugateGradientType=DaiYuanHestenesStiefel ValueTolerance=1e-5"},
    {"QuasiNewtonLBFGS ConjugateGradient",
     "MaximumNumberOfIterations=100 GradientMagnitudeTolerance=1e-6 StepLength=1 "
     "MaximumNumberOfLineSearchIterations=20 LineSearchValueTolerance=1e-4 LineSearchGradientTolerance=0.9 "
     "StopIfWolfeNotSatisfied=true GenerateLineSearchIterations=false"},
    {"PreconditionedStochasticGradientDescent",
     "MaximumNumberOfIterations=500 AutomaticParameterEstimation=true SP_a=1 SP_A=20 "
     "StepSizeStrategy=Adaptive SigmoidInitialTime=0 SigmoidMax=1 SigmoidMin=-0.8 SigmoidScale=1e-8 "
     "MaximumStepLength MaximumStepLengthRatio=1 RegularizationKappa=0.8 ConditionNumber=2 "
     "JacobiTypePreconditioner=false NumberOfSamplesForPrecondition NumberOfJacobianMeasurements "
     "NumberOfGradientMeasurements NumberOfSamplesForNoiseCompensationFactor=100000"},
    {"Powell", "MaximumNumberOfIterations=500 MaximumStepLength StepTolerance ValueTolerance=1e-8"},
    {"Simplex",
     "MaximumNumberOfIterations=500 ValueTolerance=1e-8 AutomaticInitialSimplex=false InitialSimplexDelta"},
    {"CMAEvolutionStrategy",
     "MaximumNumberOfIterations=500 StepLength=1 ValueTolerance=1e-5 PopulationSize NumberOfParents "
     "RecombinationWeightsPreset=superlinear UseCovarianceMatrixAdaptation=true UpdateBDPeriod "
     "UseDecayingSigma=false SP_A=50 SP_alpha=0.602 PositionToleranceMin=1e-8 PositionToleranceMax=1e8 "
     "MinimumDeviation=0 MaximumDeviation"},
    {"FullSearch", "FullSearchSpace0 WriteOptimizationSurfaceEachResolution=false"},
    {"FiniteDifferenceGradientDescent SimultaneousPerturbation",
     "MaximumNumberOfIterations=500 SP_a=400 SP_A=50 SP_alpha=0.602 SP_c=1 SP_gamma=0.101"},
    {"SimultaneousPerturbation", "NumberOfPerturbations=1"},
    {"Adam",
     "MaximumNumberOfIterations=100 MaximumStepLength FinalStepLengthRatio=0.2 AdamBeta1=0.9 "
     "AdamBeta2=0.99 AdamEpsilon=0.1"},

    {"Transform", "HowToCombineTransforms=Compose"},
    {"TranslationTransform EulerTransform SimilarityTransform AffineTransform AffineLogTransform "
     "AffineDTITransform",
     "AutomaticTransformInitialization=false AutomaticTransformInitializationMethod=GeometricalCenter"},
    {"EulerTransform SimilarityTransform AffineTransform EulerStackTransform AffineLogStackTransform",
     "CenterOfRotation CenterOfRotationPoint Scales AutomaticScalesEstimation=false"},
    {"AffineLogTransform AffineDTITransform", "CenterOfRotation CenterOfRotationPoint Scales"},
    {"AffineTransform",
     "CenterOfGravityUsesLowerThreshold=false LowerThresholdForCenterGravity=500 "
     "NumberOfSamplesForCenteredTransformInitialization=10000"},
    {"EulerStackTransform AffineLogStackTransform", "AutomaticScalesEstimationStackTransform=false"},
    {"BSplineTransform BSplineStackTransform DiffeomorphicTransform MultiBSplineTransformWithNormal",
     "FinalGridSpacingInPhysicalUnits=8 FinalGridSpacingInVoxels GridSpacingSchedule"},
    {"BSplineTransform BSplineStackTransform", "BSplineTransformSplineOrder=3 PassiveEdgeWidth=0"},
    {"BSplineTransform DiffeomorphicTransform",
     "BlockVoxelSizes BlockGridSpacing BlockIterations=18 BlockUpdateSmoothingInCells=0.5 "
     "MaximumVoxelsPerBlock=12000000"},
    {"BSplineTransform", "UseCyclicTransform=false MinimumJacobianDeterminant"},
    {"MultiBSplineTransformWithNormal", "MultiBSplineTransformWithNormalLabels"},
    {"SplineKernelTransform",
     "SplineKernelType=ThinPlateSpline SplinePoissonRatio=0.3 SplineRelaxationFactor=0"},
    {"WeightedCombinationTransform",
     "SubTransforms NormalizeCombinationWeights=false Scales AutomaticScalesEstimation=false"},
    {"DiffeomorphicTransform",
     "UpdateSmoothingInCells=1 MinimumJacobianDeterminant=0.01 RivalResolutions=0 "
     "RivalPenaltyFactor=1 RivalLocalCorrelationRadius RivalInverseCorrelationWeight NoisyPenaltyFactor=1 "
     "NoisyLocalCorrelationRadius NoisyLocalContrastFloor NoisyUpdateSmoothingInCells NoisyAdamEpsilon"},

    {"FinalBSplineInterpolator FinalReducedDimensionBSplineInterpolator", "FinalBSplineInterpolationOrder=3"},
    {"FinalReducedDimensionBSplineInterpolator", "FinalReducedDimensionBSplineInterpolationOrder"},
    {"Resampler",
     "DefaultPixelValue=0 DefaultPixelValueFromBackground=false MovingImageBackground ChosenPixelType "
     "ResultImageName=result ResultImageFormat=mhd ResultImagePixelType "
     "CompressResultImage=false WriteResultImage=true WriteResultImageAfterEachResolution=false "
     "WriteResultImageAfterEachIteration=false OpenCLResamplerUseOpenCL=true"},
};

}  // namespace

std::vector<ListedKey> keysIn(std::string_view list) {
  std::vector<ListedKey> keys;
  Words words(list);
  for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
    const size_t equals = std::min(word.find('='), word.size());
    keys.push_back(
        {std::string(word.substr(0, equals)), std::string(word.substr(std::min(equals + 1, word.size())))});
  }
  return keys;
}

KeyList keysOf(std::string_view owner) {
  KeyList own;
  for (const auto& [owners, keys] : lists) {
    if (std::ranges::count(keysIn(owners), owner, &ListedKey::name) > 0) own.append(keys).append(" ");
  }
  return own;
}

const std::string& listedDefault(std::string_view key, std::string_view owner) {
  static const auto defaults = [] {
    std::map<std::string, std::map<std::string, std::string, std::less<>>> byKey;
    for (const auto& [owners, keys] : lists) {
      const std::vector<ListedKey> named = keysIn(owners);
      for (const auto& [name, fallback] : keysIn(keys)) {
        if (fallback.empty()) continue;
        byKey[name].emplace("", fallback);
        for (const ListedKey& one : named) byKey[name][one.name] = fallback;
      }
    }
    return byKey;
  }();
  const auto& byOwner = defaults.at(std::string(key));
  const auto own = byOwner.find(owner);
  return own != byOwner.end() ? own->second : byOwner.at("");
}

}  // namespace warpix
