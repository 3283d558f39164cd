#pragma once

// The one way from a front end to the alignment of a series.

#include "Common/Image/FrameStack.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/Series/MotionTable.h"
#include "warpix/ApplyOptions.h"

namespace warpix {

using SeriesReference = std::variant<ToMean, ToFrame, ToNeighbours, FileOr<Source>>;

struct SeriesJob {
  // One image whose last axis counts the frames, a folder with a file for each, or two frames or more.
  std::vector<FileOr<Source>> series{};
  SeriesReference reference{};
  std::optional<FileOr<Source>> mask{};
  std::string preset = usualSeriesPreset;
  std::vector<Override> overrides{};
  ReadOptions reading{};           // its channel is compared, and the result has all
  std::optional<double> radius{};  // for the framewise displacement
  ApplyOptions result{};           // with the device and the threads of the whole job
  std::optional<std::string> format{};
  std::filesystem::path outputFolder{};  // empty: nothing is written
  KeptImage keptImage = KeptImage::Never;
};

// "mean", "neighbour" or a frame's number. Any other word is the path of an image. Throws Error if there is
// none.
SeriesReference referenceCalled(std::string_view word);
// Throws Error unless the reference is the neighbour.
void setAnchor(SeriesJob& job, int64_t anchor);

struct SeriesOutcome {
  FittedTransform transform{};
  MotionTable table{};
  Verdict verdict = Verdict::Ok;
  std::optional<Image> image{}, mean{};
  std::optional<std::filesystem::path> imageFile{}, meanFile{}, transformFile{}, tableFile{};
  std::string device{};
  double seconds = 0;
};

// Throws Error.
SeriesOutcome runSeries(const SeriesJob& job, JobLog& log);

}  // namespace warpix
