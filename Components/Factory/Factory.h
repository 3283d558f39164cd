#pragma once

// Components by the names that parameter files use. `position` counts the values of the component's
// key. An unknown name throws Error with the nearest known ones.

#include <memory>

#include "Components/Interpolators/Interpolator.h"
#include "Components/Metrics/Metric.h"
#include "Components/Models/TransformModel.h"
#include "Components/Optimizers/Optimizer.h"
#include "Components/Pyramids/Pyramid.h"
#include "Components/Samplers/Sampler.h"

namespace warpix {

enum class RegistrationKind { SingleMetric, MultiMetric, Features };

// These label the keys for the component, such as "Metric1".
RegistrationKind registrationKindOf(const ParameterMap& keys);
Pyramid makePyramid(ComponentKeys keys, Side side, int position, Log& log);
SamplerSettings makeSampler(ComponentKeys keys, int position);
Interpolator makeInterpolator(ComponentKeys keys, int position);
Metric makeMetric(ComponentKeys keys, int position);
Optimizer makeOptimizer(ComponentKeys keys);
std::unique_ptr<TransformModel> makeTransformModel(ComponentKeys keys);
Interpolator makeFinalInterpolator(const ParameterMap& keys);
bool takesOrder(const ParameterMap& keys);  // whether the final interpolator does
void checkResampler(const ParameterMap& keys);

}  // namespace warpix
