#pragma once

// The keys that set how far an optimizer steps. A value that allows no step is refused, since the run would
// end well with its start for a result.

#include <optional>

#include "Components/Keys/ComponentKeys.h"
#include "Components/Optimizers/StepMath.h"

namespace warpix {

// A length, or a factor of one. `fallback` is for a default that depends on the images or on other keys.
double readStepLength(const ComponentKeys& keys, std::string_view key, std::optional<double> fallback = {});

// MaximumStepLength, or else MaximumStepLengthRatio times the images' spacing in their planes.
double readMaximumStepLength(const ComponentKeys& keys);

// A rule with only its time and the sigmoid that adapts that.
math::StepRule readSigmoid(const ComponentKeys& keys, bool takesDefaults);

// Sets the gain of `rule` from SP_a, SP_A and SP_alpha.
void readGain(const ComponentKeys& keys, math::StepRule& rule);

// Does nothing at a level that asks for no iterations.
void refuseStandstill(const ComponentKeys& keys, std::string_view key, std::string_view cause,
                      std::string_view remedy);

}  // namespace warpix
