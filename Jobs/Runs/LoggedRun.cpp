#include "Jobs/Runs/LoggedRun.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/TextFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/Common/LogFrame.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == std::string_view::npos ? "" : text.substr(at + mark.size());
}

std::string withoutStop(std::string_view sentence) {
  return std::string(sentence.substr(0, sentence.find_last_not_of(". ") + 1));
}

// From a text such as "1h2m3.4s."
double secondsIn(std::string_view text) {
  double seconds = 0;
  for (const auto& [letter, unit] : {std::pair{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}) {
    const size_t end = text.find(letter);
    if (end == std::string_view::npos) continue;
    seconds += unit * numberIn(text.substr(0, end)).value_or(0);
    text.remove_prefix(end + 1);
  }
  return seconds;
}

// The column after the iteration's number is the metric, in every version.
void readIteration(std::string_view line, LoggedRun::Level& level) {
  Words words(line);
  if (line.find('\t') == std::string_view::npos || !numberIn(words.next())) return;
  level.metric.push_back(numberIn(words.next()).value_or(NAN));
}

bool nextLine(std::istream& lines, std::string& line) {
  if (!std::getline(lines, line)) return false;
  if (line.ends_with('\r')) line.pop_back();
  return true;
}

class LogReader {
 public:
  explicit LogReader(const fs::path& path) : lines_(readBytes(path)) {}

  LoggedRun read() {
    for (std::string line; !record_.seconds && nextLine(lines_, line);) {
      if (!readHead(line) && !readProgress(line) && !record_.stages.empty()) readStage(line);
    }
    for (size_t number = 0; number < std::min(echoes_.size(), record_.stages.size()); ++number) {
      record_.stages[number].transform = echoes_[number].get<std::string>("Transform", "");
      record_.stages[number].metrics = echoes_[number].list<std::string>("Metric");
    }
    // The original also logs errors that it survives.
    const bool stopsEarly = hasError_ || endedStages_ < std::max(plannedStages_, record_.stages.size());
    record_.isUnfinished = hasGivenUp_ || (!record_.seconds && stopsEarly);
    return std::move(record_);
  }

 private:
  bool readHead(std::string_view line) {
    if (skip(line, "elastix is started at ")) {
      record_.started = withoutStop(line);
    } else if (skip(line, "This is warpix ")) {
      record_.program = "warpix " + std::string(line.substr(0, line.find(',')));
    } else if (skip(line, "ELASTIX version: ")) {
      record_.program = "elastix " + std::string(line);
      record_.device = "the CPU";
    } else if (skip(line, workingFolderLabel)) {
      record_.workingFolder = line;
    } else if (line.starts_with("=============== start of ParameterFile")) {
      readEcho();
    } else if (line.starts_with('-')) {
      readOption(line);
    } else {
      return false;
    }
    return true;
  }

  void readOption(std::string_view line) {
    constexpr size_t valueColumn = 10;
    std::string flag(Words(line).next());
    if (line.size() <= valueColumn || flag.size() >= valueColumn) return;
    const std::string_view value = line.substr(valueColumn);
    if (flag == "-p") ++plannedStages_;
    if (flag != "-t0" && flag.ends_with('0')) flag.pop_back();
    if (value != "unspecified" && !value.starts_with("unspecified, ")) record_.paths.emplace(flag, value);
  }

  void readEcho() {
    std::string text;
    for (std::string line; nextLine(lines_, line) && !line.starts_with("=============== end of");)
      text.append(line).push_back('\n');
    try {
      echoes_.push_back(parseParameters(text, "elastix.log"));
    } catch (const Error&) {
      echoes_.emplace_back();  // the stage then goes without its components' names
    }
  }

  bool readProgress(std::string_view line) {
    if (skip(line, "Running on ")) {
      record_.device = withoutStop(line.substr(0, line.find(": ")));  // without the reason
    } else if (skip(line, "Running elastix with parameter file ")) {
      if (leadingNumber<size_t>(line) != record_.stages.size()) return true;
      const std::string_view name = after(line, "\"");
      record_.stages.emplace_back().parameterFile = name.substr(0, name.rfind('"'));
    } else if (line.starts_with("Registration result checksum")) {
      ++endedStages_;
    } else if (skip(line, "Total time elapsed: ")) {
      record_.seconds = secondsIn(line);
    } else if (skip(line, "Verdict: ")) {
      record_.hasVerdict = true;
    } else if (skip(line, "WARNING: ")) {
      if (record_.isOurs()) record_.warnings.emplace_back(line);
    } else {
      hasError_ |= line.starts_with("ERROR");
      hasGivenUp_ |= line.starts_with("Errors occurred");
      return false;
    }
    return true;
  }

  void readStage(std::string_view line) {
    LoggedRun::Stage& stage = record_.stages.back();
    if (skip(line, "Resolution: ")) {
      // After a device error the stage starts again.
      if (leadingNumber<size_t>(line) == 0U) stage.levels.clear();
      stage.levels.emplace_back();
    } else if (skip(line, "The registration of stage ")) {
      stage.device = withoutStop(after(line, " was computed by "));
    } else if (stage.levels.empty()) {
      return;
    } else if (skip(line, "Time spent in resolution ")) {
      stage.levels.back().seconds = numberIn(Words(after(line, "): ")).next());
    } else if (skip(line, "Stopping condition: ")) {
      stage.levels.back().stop = line;
    } else if (!stage.levels.back().seconds) {
      readIteration(line, stage.levels.back());
    }
  }

  std::istringstream lines_;
  LoggedRun record_;
  std::vector<ParameterMap> echoes_;
  size_t plannedStages_ = 0, endedStages_ = 0;
  bool hasError_ = false, hasGivenUp_ = false;
};

std::vector<LoggedRun::Stage> stagesFromFiles(const fs::path& folder) {
  const auto tableOf = [&](size_t stage, size_t level) {
    return folder / fmt::format("IterationInfo.{}.R{}.txt", stage, level);
  };
  std::vector<LoggedRun::Stage> stages;
  for (size_t number = 0; isFile(tableOf(number, 0)) || isFile(heldStageFileIn(folder, number)); ++number) {
    std::vector<LoggedRun::Level>& levels = stages.emplace_back().levels;
    while (isFile(tableOf(number, levels.size()))) {
      std::istringstream lines(readBytes(tableOf(number, levels.size())));
      levels.emplace_back();
      for (std::string line; nextLine(lines, line);) readIteration(line, levels.back());
    }
  }
  return stages;
}

}  // namespace

LoggedRun readLoggedRun(const fs::path& folder) {
  const fs::path log = folder / "elastix.log";
  const FolderRecord latest(log);
  const std::optional<fs::path> earlier = latest.earlierLog();
  LoggedRun record;
  if (earlier && latest.leftNothing()) {
    record = LogReader(folder / *earlier).read();
    record.earlierLog = *earlier;
  } else if (isFile(log)) {
    record = LogReader(log).read();
    record.isUnfinished |= earlier.has_value();  // it ended while it replaced the results
  }
  if (record.stages.empty()) record.stages = stagesFromFiles(folder);
  return record;
}

}  // namespace warpix
