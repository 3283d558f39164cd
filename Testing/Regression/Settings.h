#pragma once

#include <map>
#include <string>

namespace warpix::testing {

// A parameter file: each key with its values, unquoted and separated by spaces.
using Settings = std::map<std::string, std::string>;

// The changes win.
Settings operator+(const Settings& base, Settings changes);

std::string parameterText(const Settings& settings);

// A quick stochastic registration that suits a Phantom. The names lack "Transform" and "Advanced".
Settings stage(const std::string& transform, const std::string& metric);

// Such as "Generic" for both Generic pyramids.
Settings pyramids(const std::string& kind);
Settings bSplineInterpolator(int order);
Settings withBendingPenalty(const std::string& metric, double weight);

inline const std::string meanSquares = "MeanSquares";
inline const std::string correlation = "NormalizedCorrelation";
inline const std::string mutualInformation = "MattesMutualInformation";

inline const Settings openclComponents{{"FixedImagePyramid", "OpenCLFixedGenericImagePyramid"},
                                       {"MovingImagePyramid", "OpenCLMovingGenericImagePyramid"},
                                       {"Resampler", "OpenCLResampler"}};

}  // namespace warpix::testing
