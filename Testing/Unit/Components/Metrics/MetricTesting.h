#pragma once

#include <functional>

#include "Testing/Unit/Components/Registrations/TestStage.h"

namespace warpix::testing {

enum Extras { Plain = 0, Masks = 1, LinearChain = 2, SplineChain = 4 };

// Small oblique images far from the origin, with point pairs and these extras.
StageInputs sceneOf(uint32_t seed, int dimension, int extras);

// With the images of the stage's level.
StageInputs levelInputsOf(const TestStage& stage);

double normOf(const Parameters& gradient);

using ValueNear = std::function<double(const std::shared_ptr<const TransformBase>&)>;

// Along a random direction, the slopes differ by about the norm of the gradient's error.
void expectDerivatives(const TestStage& stage, const ValueNear& valueNear, const Parameters& parameters,
                       const Parameters& scaledGradient, int directions = 3);

}  // namespace warpix::testing
