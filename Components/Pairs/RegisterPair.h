#pragma once

// The core: a registration from values to values. It sees no path and prints nothing.

#include "Components/Registrations/FittedTransform.h"
#include "Components/Registrations/Inputs.h"
#include "Components/Registrations/Observer.h"

namespace warpix {

struct PairResult {
  FittedTransform transform;
  RunRecord record;
  Verdict verdict = Verdict::Ok;
  std::vector<StageVerdict> verdicts;  // of each stage
};

// As in elastix, the images are placed once, so the first stage decides for all.
bool usesDirectionCosines(std::span<const ParameterMap> stages);

// `request` holds the caller's choice of device; the stages' keys are added to it. May run on several threads
// at once. Throws Error.
PairResult registerPair(const Inputs& full, std::vector<ParameterMap> stages, DeviceRequest request,
                        Observer& observer);

}  // namespace warpix
