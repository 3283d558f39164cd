#pragma once

#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Series/SeriesFiles.h"

namespace warpix {

// The images that a series job makes: the aligned frames, and their mean.
class AlignedSeries {
 public:
  // Throws Error if they could not be written.
  AlignedSeries(const SeriesJob& job, const OpenSeries& open, Log& log);

  std::vector<std::filesystem::path> files() const;
  // Sets the outcome's transform and images.
  void make(const SeriesResult& result, SeriesOutcome& outcome, Devices& devices, Log& log) const;

 private:
  FittedTransform transformOf(TransformChain chain) const;
  std::filesystem::path pathOf(std::string_view stem) const;

  const SeriesJob& job_;
  const OpenSeries& open_;
  std::string format_;
  bool makesMean_;
};

}  // namespace warpix
