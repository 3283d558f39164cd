"""elastix's default parameter maps."""

import math

from .._core import Error
from .._parameters import Parameters
from ._maps import ParameterMap

USUAL_STAGES = ("translation", "affine", "bspline")
COMMON_DEFAULTS: Parameters = {
    "AutomaticParameterEstimation": True,
    "CheckNumberOfSamples": True,
    "DefaultPixelValue": 0,
    "FinalBSplineInterpolationOrder": 3,
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "ImageSampler": "RandomCoordinate",
    "Interpolator": "LinearInterpolator",
    "MaximumNumberOfIterations": 256,
    "MaximumNumberOfSamplingAttempts": 8,
    "Metric": "AdvancedMattesMutualInformation",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "NewSamplesEveryIteration": True,
    "NumberOfSamplesForExactGradient": 4096,
    "NumberOfSpatialSamples": 2048,
    "Optimizer": "AdaptiveStochasticGradientDescent",
    "Registration": "MultiResolutionRegistration",
    "ResampleInterpolator": "FinalBSplineInterpolator",
    "Resampler": "DefaultResampler",
    "ResultImageFormat": "nii",
    "WriteIterationInfo": False,
    "WriteResultImage": True,
}
OWN_DEFAULTS: dict[str, Parameters] = {
    "translation": {"Transform": "TranslationTransform", "AutomaticTransformInitialization": True},
    "rigid": {"Transform": "EulerTransform", "AutomaticScalesEstimation": True},
    "affine": {"Transform": "AffineTransform", "AutomaticScalesEstimation": True},
    "bspline": {
        "Transform": "BSplineTransform",
        "Registration": "MultiMetricMultiResolutionRegistration",
        "Metric": ("AdvancedMattesMutualInformation", "TransformBendingEnergyPenalty"),
        "Metric0Weight": "1.0",
        "Metric1Weight": "1.0",
    },
    "spline": {"Transform": "SplineKernelTransform"},
    "groupwise": {
        "Transform": "BSplineStackTransform",
        "Metric": "VarianceOverLastDimensionMetric",
        "Interpolator": "ReducedDimensionBSplineInterpolator",
        "ResampleInterpolator": "FinalReducedDimensionBSplineInterpolator",
    },
}
OWN_DEFAULTS["nonrigid"] = OWN_DEFAULTS["bspline"]


def default_map(name: str, resolutions: int = 4, grid_spacing: float = 10.0) -> ParameterMap:
    if name not in OWN_DEFAULTS:
        raise Error(f"There is no default parameter map {name!r}. Choose from: {', '.join(OWN_DEFAULTS)}.")
    parameters = {**COMMON_DEFAULTS, **OWN_DEFAULTS[name], "NumberOfResolutions": resolutions}
    if parameters["Transform"].startswith("BSpline"):
        parameters["FinalGridSpacingInPhysicalUnits"] = f"{grid_spacing:f}"
        parameters["GridSpacingSchedule"] = [math.pow(2, level / 2) for level in reversed(range(resolutions))]
    return ParameterMap(sorted(parameters.items()))
