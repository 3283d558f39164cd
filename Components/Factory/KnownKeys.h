#pragma once

#include <string>
#include <string_view>

#include "Common/Base/Log.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// These only tune elastix's speed, memory or printing.
constexpr std::string_view tuningKeys =
    "UseFastAndLowMemoryVersion UseMultiThreadingForMetrics UseMultiThreadingForSamplers "
    "ComputePyramidImagesPerResolution MaxBandCovSize NumberOfBandStructureSamples "
    "MaximumDisplacementEstimationMethod ShowProgressPercentage DefaultOutputPrecision "
    "TreeType BucketSize ErrorBound SquaredSearchRadius SplittingRule FixedSplittingRule MovingSplittingRule "
    "JointSplittingRule ShrinkingRule FixedShrinkingRule MovingShrinkingRule JointShrinkingRule "
    "UseBinaryFormatForTransformationParameters ReleaseMemoryBeforeResampling TPSMatrixInversionMethod "
    "ShowMetricValues";

// Published files have these, and no component of today's elastix that warpix has reads them.
constexpr std::string_view ignoredKeys =
    "FinalGridSpacing UpsampleGridOption RigidityPenaltyWeight UseFixedRigidityImage UseMovingRigidityImage "
    "FixedImagePixelType MovingImagePixelType TemplateImage Combination "
    "UseDifferentiableOverlap GradientEstimationMethod UseAllPixels UseExplicitPDFDerivatives UseCUDA "
    "FixedImageBSplineInterpolatorOrder "
    "Origin ComputeZYX InitialTransformParametersFileName InitialTransformParameterFileName";

enum class KeyKind { OfAComponent, Tuning, Ignored, Unknown };

KeyKind kindOfKey(const std::string& key);
inline bool isKnownKey(const std::string& key) { return kindOfKey(key) != KeyKind::Unknown; }

// The key as the catalogue lists it: without a label such as "Metric1", or else with 0 for its number.
std::string listedFormOf(const std::string& key);

// Empty if none is near.
std::string nearestKnownKey(const std::string& key);

// Warns of each unknown key, with the nearest known one, and of those that elastix ignores.
void warnOfUnknownKeys(const ParameterMap& keys, Log& log);

}  // namespace warpix
