#pragma once

// The one way from a front end to a registration: files become values for the core, and its results files.

#include <filesystem>
#include <variant>

#include "Components/Pairs/RegisterPair.h"
#include "Jobs/Common/JobLog.h"
#include "Jobs/Register/FileFlags.h"
#include "Jobs/Runs/LoggedRun.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "warpix/ReadOptions.h"
#include "warpix/Stage.h"

namespace warpix {

template <class Value>
using FileOr = std::variant<std::filesystem::path, Value>;

// As SideInputs.
struct SideJob {
  std::vector<FileOr<Source>> images{}, masks{};
  std::optional<FileOr<PointSet>> points{};
  ReadOptions reading{};  // its voxel size and orientation hold for the masks too
};

// Whether the outcome holds the last stage's result image.
enum class KeptImage { Never, IfWritten, IfSmall, Always };

// In place of an initial transform's file: the images start as their headers place them.
constexpr const char* identityStart = "identity";

struct RegistrationJob {
  SideJob fixed{}, moving{};
  std::vector<Stage> stages{};
  std::optional<FileOr<StoredTransform>> initial{};
  std::filesystem::path outputFolder{};  // empty: nothing is written
  std::optional<std::string> device{};
  int threads = 0;             // 0: all
  bool actsAsElastix = false;  // where its callers rely on what warpix does otherwise
  KeptImage keptImage = KeptImage::Never;
  std::optional<PixelType> usualPixelType{};  // of results, in place of elastix's short
  std::vector<Override> overrides{};
  // The front end reads these after the run, so they must survive it.
  std::vector<std::filesystem::path> laterInputs{};
  ReadOptions reading{};               // for the sides that have none of their own
  std::shared_ptr<Workers> workers{};  // for the blocks and the result's tiles; else this process does all
  FileFlags fileFlags{};
};

// Of the last stage. A file is absent if the stage asks not to write it.
struct StageOutputs {
  std::optional<Image> image;
  std::optional<std::filesystem::path> transformFile, resultImage;
  std::optional<ResultImage> settings;  // with what the moving image has decided
};

struct RegistrationOutcome : PairResult, StageOutputs {
  RegistrationOutcome() = default;
  RegistrationOutcome(PairResult result, StageOutputs outputs)
      : PairResult(std::move(result)), StageOutputs(std::move(outputs)) {
    transform.adopt(settings.value());
  }

  std::vector<LoggedRun::Stage> history;  // what its log would tell a report
};

// The line with which a run ends.
std::string verdictLine(std::string_view verdict);

// Makes the job's folder, and writes the results and the log into it, under elastix's names. May run on
// several threads at once. Throws Error.
RegistrationOutcome runRegistration(const RegistrationJob& job, JobLog& log);
// The same, for a program that has begun the log itself.
RegistrationOutcome runWithinLog(const RegistrationJob& job, Log& log);

}  // namespace warpix
