#include "Components/Registrations/KnownKeys.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <vector>

#include "Common/NearestNames.h"

namespace warpix {
namespace {

constexpr std::string_view readKeys =
    // components and the job
    "Registration FixedImagePyramid MovingImagePyramid ImageSampler Interpolator Metric Optimizer Transform "
    "ResampleInterpolator Resampler NumberOfResolutions FixedImageDimension MovingImageDimension "
    "FixedInternalImagePixelType MovingInternalImagePixelType UseDirectionCosines RandomSeed "
    "PrintErrorMessages "
    "OpenCLDeviceType OpenCLDeviceID OpenCLResamplerUseOpenCL OpenCLFixedGenericImagePyramidUseOpenCL "
    "OpenCLMovingGenericImagePyramidUseOpenCL "
    // pyramids and masks
    "ImagePyramidSchedule FixedImagePyramidSchedule MovingImagePyramidSchedule ImagePyramidRescaleSchedule "
    "FixedImagePyramidRescaleSchedule MovingImagePyramidRescaleSchedule ImagePyramidSmoothingSchedule "
    "FixedImagePyramidSmoothingSchedule MovingImagePyramidSmoothingSchedule ImagePyramidUseShrinkImageFilter "
    "ErodeMask ErodeFixedMask ErodeMovingMask ErodeFixedMask0 ErodeMovingMask0 "
    // samplers and interpolators
    "NumberOfSpatialSamples SampleGridSpacing UseRandomSampleRegion SampleRegionSize "
    "FixedImageBSplineInterpolationOrder BSplineInterpolationOrder "
    // metrics
    "NumberOfHistogramBins NumberOfFixedHistogramBins NumberOfMovingHistogramBins FixedKernelBSplineOrder "
    "MovingKernelBSplineOrder FixedLimitRangeRatio MovingLimitRangeRatio UseJacobianPreconditioning "
    "FiniteDifferenceDerivative UseNormalization CheckNumberOfSamples RequiredRatioOfValidSamples "
    "MovingImageDerivativeScales ScaleGradientWithRespectToMovingImageOrientation ShowExactMetricValue "
    "ExactMetricSampleGridSpacing ExactMetricEveryXIterations UseRelativeWeights "
    // optimizers
    "MaximumNumberOfIterations NewSamplesEveryIteration MaximumNumberOfSamplingAttempts SP_a SP_A SP_alpha "
    "AutomaticParameterEstimation UseAdaptiveStepSizes UseCruzAcceleration UseConstantStep "
    "SigmoidInitialTime "
    "SigmoidMax SigmoidMin SigmoidScale SigmoidScaleFactor ASGDParameterEstimationMethod MaximumStepLength "
    "MaximumStepLengthRatio NumberOfJacobianMeasurements NumberOfGradientMeasurements "
    "NumberOfSamplesForExactGradient NoiseCompensation "
    // transforms
    "HowToCombineTransforms AutomaticTransformInitialization AutomaticTransformInitializationMethod "
    "CenterOfRotation CenterOfRotationPoint CenterOfGravityUsesLowerThreshold LowerThresholdForCenterGravity "
    "NumberOfSamplesForCenteredTransformInitialization Scales AutomaticScalesEstimation "
    "BSplineTransformSplineOrder FinalGridSpacingInPhysicalUnits FinalGridSpacingInVoxels "
    "GridSpacingSchedule "
    "PassiveEdgeWidth UseCyclicTransform "
    // results
    "FinalBSplineInterpolationOrder DefaultPixelValue ResultImageName ResultImageFormat ResultImagePixelType "
    "CompressResultImage WriteResultImage WriteResultImageAfterEachResolution "
    "WriteResultImageAfterEachIteration "
    "WritePyramidImagesAfterEachResolution WriteFinalTransformParameters "
    "WriteTransformParametersEachResolution "
    "WriteTransformParametersEachIteration WriteIterationInfo ITKTransformOutputFileNameExtension "
    "WriteITKCompositeTransform ";

// These change no result in elastix either.
constexpr std::string_view inertKeys =
    "UseFastAndLowMemoryVersion UseMultiThreadingForMetrics ComputePyramidImagesPerResolution MaxBandCovSize "
    "NumberOfBandStructureSamples MaximumDisplacementEstimationMethod SubtractMean ShowProgressPercentage "
    "DefaultOutputPrecision UseBinaryFormatForTransformationParameters ";

const std::vector<std::string>& knownKeys() {
  static const std::vector<std::string> keys = [] {
    std::istringstream words(std::string(readKeys).append(inertKeys));
    return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
  }();
  return keys;
}

bool isListed(const std::string& key) { return std::ranges::count(knownKeys(), key) > 0; }

}  // namespace

bool isKnownKey(const std::string& key) {
  if (isListed(key)) return true;
  // A component's label, such as "Metric1", may stand before a key.
  const size_t number = key.find_first_of("0123456789"), rest = key.find_first_not_of("0123456789", number);
  if (rest == std::string::npos || !isListed(key.substr(0, number))) return false;
  const std::string own = key.substr(rest);
  return isListed(own) || own == "Schedule" || own == "Weight" || own == "RelativeWeight" || own == "Use";
}

void warnOfUnknownKeys(const ParameterMap& keys, Log& log) {
  for (const std::string& key : keys.unreadKeys()) {
    if (isKnownKey(key)) continue;
    const std::vector<std::string> nearest = nearestNames(key, knownKeys(), 1);
    log.warning(fmt::format("{}: warpix does not know the key {}, so it has no effect.{}", keys.source(), key,
                            nearest.empty() ? "" : fmt::format(" The nearest known key is {}.", nearest[0])));
  }
}

}  // namespace warpix
