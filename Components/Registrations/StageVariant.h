#pragma once

// A stage whose settings lean towards those of its keys Rival... and Noisy...

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// Throws Error for a wrong one of those keys.
void checkVariantKeys(ComponentKeys keys);

class StageVariant {
 public:
  // From 0 for the stage's own settings to 1.
  struct Leaning {
    double rival = 0, noisy = 0;
  };
  // Its metrics of images are local correlations of fixed settings, whatever the stage's are.
  struct Judge {};

  StageVariant(const StagePlan& stage, const StageInputs& inputs, Leaning leaning);
  StageVariant(const StagePlan& stage, const StageInputs& inputs, Judge /*judge*/);
  StageVariant(const StageVariant&) = delete;
  StageVariant& operator=(const StageVariant&) = delete;

  const StagePlan& plan() const { return plan_; }

 private:
  StageVariant(const StagePlan& stage, ParameterMap keys, const StageInputs& inputs);

  Log silent_;  // the stage has given its warnings
  ParameterMap keys_;
  StagePlan plan_;
};

// How far the noise in the images calls for the Noisy settings, from 0 to 1.
double noisinessOf(const StagePlan& stage, const StageInputs& inputs);

}  // namespace warpix
