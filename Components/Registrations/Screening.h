#pragma once

// What a job's images hold, looked at once before its first stage.

#include <string>
#include <vector>

#include "Components/Pyramids/ImageStores.h"
#include "Components/Registrations/Inputs.h"

namespace warpix {

struct ScreenedImage {
  std::string name;           // for messages, such as "fixed image a.mha"
  Image image;                // with its gaps and outliers filled from their neighbours
  std::optional<Mask> known;  // the other voxels, if it had any
  float low, high;
};

class Screening {
 public:
  // Replaces the images that have gaps or outliers, and warns of those.
  Screening(const Inputs& given, StageInputs& inputs, Log& log);

  // Throws Error if the stage's metrics have nothing to go by.
  void review(const StagePlan& plan, const StageInputs& inputs, Log& log) const;

  void leaveOutGaps(ImageStores& stores) const;

 private:
  struct Images {
    std::vector<ScreenedImage> images;
    std::vector<std::string> maskNames;
  };

  const Images& of(Side side) const { return side == Side::Fixed ? fixed_ : moving_; }
  void checkMasks(Side side, const StageInputs& inputs) const;
  std::string blindnessOf(Side side, const TermPlan& term, const StagePlan& plan) const;

  Images fixed_, moving_;
};

}  // namespace warpix
