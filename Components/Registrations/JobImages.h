#pragma once

#include "Components/Registrations/Channels.h"
#include "Components/Registrations/Screening.h"

namespace warpix {

// Gives a plan a term for each entry, which is the number of a metric in its keys. Term i reads image i, and
// the terms of a metric share its weight. A plan that is made anew from a stage's keys needs that one's
// metricsOfTerms.
void spreadMetrics(StagePlan& plan, std::span<const int> metrics);

// The screened images of each stage of a job. A stage with UseAllChannels gets its metrics once more for each
// further channel. Those come last, so the numbers in its keys hold for any images.
class JobImages {
 public:
  // Fetches the pixels, and fits the plans to them. Throws Error.
  JobImages(const Inputs& inputs, std::vector<StagePlan>& plans, bool usesDirectionCosines, Log& log,
            ChannelChoice channels = {});

  // With the job's initial transform.
  const StageInputs& ofStage(int number) const { return stages_[number]; }
  const Image& givenMoving() const { return givenMoving_; }  // in one channel, before the screening
  const ChannelChoice& channels() const { return channels_; }
  void leaveOutGaps(ImageStores& stores) const;

 private:
  struct Reading {
    StageInputs images;
    std::optional<Screening> screening{};
    std::vector<int> origins{};
  };

  std::optional<Reading> asGiven_, byChannel_;
  std::vector<StageInputs> stages_;
  Image givenMoving_;
  ChannelChoice channels_;
};

}  // namespace warpix
