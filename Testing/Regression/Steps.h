#pragma once

// For comparing deterministic steps with the original elastix's.

#include "Testing/Regression/RegressionTest.h"

namespace warpix::testing {

// One step of about a millimetre, with the Full sampler.
Settings oneStep(const std::string& transform, const std::string& metric);

// The file of a B-spline with irregular coefficients of up to 4 mm, on a grid that covers the phantom.
std::string bentTransform(const Phantom& phantom);

// How far the parameters have moved from the identity.
std::vector<double> stepOf(const std::string& transform, int dimension, std::vector<double> parameters);
std::vector<double> stepOf(const Outcome& outcome);

// To 1%. Angles and matrix entries are judged apart from the translation, which would drown them.
void expectSameStep(const std::vector<double>& ours, const std::vector<double>& theirs,
                    const Settings& settings, int dimension);

}  // namespace warpix::testing
