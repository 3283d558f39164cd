#pragma once

// The table of a series' result folder, with a row for each frame.

#include <filesystem>

#include "Components/Series/Motion.h"

namespace warpix {

constexpr const char* seriesFlag = "-series";  // in the log, before the series' name
constexpr const char* motionTableName = "motion.tsv";

struct MotionTable {
  std::vector<MotionColumn> columns{};
  std::vector<std::string> verdicts{}, files{};  // the latter only for frames with files of their own
};

std::string textOf(const MotionTable& table);
// Throws Error.
MotionTable readMotionTable(const std::filesystem::path& path);

}  // namespace warpix
