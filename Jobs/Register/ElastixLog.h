#pragma once

#include "Components/Registrations/Observer.h"
#include "Jobs/Register/IterationTable.h"
#include "Jobs/Runs/LoggedRun.h"

namespace warpix {

// Tells of a registration's steps in the lines of elastix's log, which callers parse.
class ElastixLog : public Observer {
 public:
  // Without a file, it spares the time that the table of iterations and the checksum take.
  ElastixLog(Log& log, bool hasFile) : Observer(&log), hasFile_(hasFile) {}

  // What a report would read in those lines.
  const std::vector<LoggedRun::Stage>& history() const { return history_; }

  void stageBegins(const RunningStage& stage) override;
  void levelBegins(const RunningStage& stage) override;
  void iterated(const RunningStage& stage, const Descent::Progress& batch, double seconds) override;
  void levelEnds(const RunningStage& stage, const math::StepRule& rule) override;
  void stageEnds(const RunningStage& stage, const std::shared_ptr<const TransformBase>& transform,
                 const StageVerdict& verdict) override;

 protected:
  const std::string& table() const { return table_.value().text(); }

 private:
  bool hasFile_;
  std::optional<IterationTable> table_;
  size_t loggedLength_ = 0;  // of the table's text
  std::vector<math::StepRule> rules_;
  std::optional<double> lastValue_;
  std::vector<LoggedRun::Stage> history_;
};

}  // namespace warpix
