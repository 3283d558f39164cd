#pragma once

#include "Components/Registrations/ApplyTransform.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/Register/StagePaths.h"

namespace warpix {

// How each stage's result is made of the moving image, whose pixels decide what the keys leave open. The
// arguments must outlive it. The methods throw Error.
class StageResults {
 public:
  StageResults(const RegistrationJob& job, const Geometry& headerGrid, const Source& givenMoving)
      : job_(job), headerGrid_(headerGrid), givenMoving_(givenMoving) {}

  // Before any pixel is read. Throws if the stage's format holds no such image.
  void checkFormat(const StagePaths& paths) const;
  // Once the images are there, and before the calls below.
  void settle(std::span<const StagePlan> plans, const RunningStage& first, Log& log);

  // For the stage's files, whose format may need another pixel type than the plan has.
  const ResultImage& settingsOf(int stage) const { return stages_.at(stage).settings; }
  WarpPlan planOf(const RunningStage& stage) const;
  // Whether such a plan reads the job's own moving image in parts, and no copy that this process has made.
  bool readsGivenImage(const WarpPlan& plan) const;

 private:
  struct Settled {
    ResultImage settings;
    PixelType type;
    bool keepsLabels;
  };

  const RegistrationJob& job_;
  const Geometry& headerGrid_;
  const Source& givenMoving_;
  std::optional<Source> moving_;  // as results are made of it
  std::vector<Settled> stages_;
};

}  // namespace warpix
