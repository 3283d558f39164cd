#include "Jobs/Register/ElastixLog.h"

#include <fmt/format.h>

#include "Jobs/Register/IterationLines.h"
#include "Jobs/TransformFiles/ChainChecksum.h"

namespace warpix {
namespace {

std::string describeRules(std::span<const math::StepRule> rules) {
  using Rule = math::StepRule;
  std::string text;
  for (const auto& [key, member] : {std::pair{"SP_a", &Rule::a},
                                    {"SP_A", &Rule::offset},
                                    {"SP_alpha", &Rule::alpha},
                                    {"SigmoidMax", &Rule::sigmoidMax},
                                    {"SigmoidMin", &Rule::sigmoidMin},
                                    {"SigmoidScale", &Rule::sigmoidScale}}) {
    text += fmt::format("\n( {}", key);
    for (const Rule& rule : rules) text += fmt::format(" {}", rule.*member);
    text += " )";
  }
  return text;
}

}  // namespace

void ElastixLog::stageBegins(const RunningStage& stage) {
  info(
      fmt::format("Running elastix with parameter file {}: \"{}\".", stage.number, stage.plan.keys.source()));
  lastValue_.reset();
  const ParameterMap& keys = stage.plan.keys;
  history_.resize(stage.number);
  history_.push_back(
      {keys.source(), keys.get<std::string>("Transform", ""), "", keys.list<std::string>("Metric"), {}});
}

void ElastixLog::levelBegins(const RunningStage& stage) {
  detail(fmt::format("\nResolution: {}", stage.level()));
  rules_.resize(stage.level());
  loggedLength_ = 0;
  history_.back().levels.resize(stage.level());
  history_.back().levels.emplace_back();
  if (hasFile_) table_.emplace(stage.plan.levels[stage.level()], stage.plan.kind);
}

void ElastixLog::iterated(const RunningStage& stage, const Descent::Progress& batch, double seconds) {
  lastValue_ = batch.value;
  for (const IterationRow& row : batch.rows) history_.back().levels.back().metric.push_back(row.value());
  const int done = stage.record.levels.back().iterations;
  if (batch.iterations > 0)
    offerIterationLine(stage.level(), done - 1, batch.value, done == batch.iterations);
  if (!table_ || batch.rows.empty()) return;
  table_->add(batch.rows, seconds);
  detail(std::string_view(table()).substr(loggedLength_, table().size() - loggedLength_ - 1));
  loggedLength_ = table().size();
}

void ElastixLog::levelEnds(const RunningStage& stage, const math::StepRule& rule) {
  const LevelRecord& level = stage.record.levels.back();
  history_.back().levels.back().seconds = level.seconds;
  history_.back().levels.back().stop = level.stop;
  if (table_) detail(table().substr(loggedLength_));
  detail(fmt::format("Images and masks took {:.4f} s, the step size {:.4f} s and the iterations {:.4f} s.",
                     level.pyramidSeconds, level.stepSizeSeconds,
                     level.seconds - level.pyramidSeconds - level.stepSizeSeconds));
  detail(fmt::format("Time spent in resolution {} (ITK initialization and iterating): {:.3f}", stage.level(),
                     level.seconds));
  detail("Stopping condition: " + level.stop);
  rules_.push_back(rule);
  const bool showsRules = stage.plan.levels[stage.level()].optimizer.hasAdaptiveTime;
  if (showsRules)
    detail(fmt::format("Settings of AdaptiveStochasticGradientDescent in resolution {}:{}", stage.level(),
                       describeRules({&rule, 1})));
  if (rules_.size() < stage.plan.levels.size()) return;
  if (lastValue_) info(fmt::format("Final metric value  = {:.6g}", *lastValue_));
  if (showsRules)
    detail(fmt::format("Settings of AdaptiveStochasticGradientDescent for all resolutions:{}",
                       describeRules(rules_)));
}

void ElastixLog::stageEnds(const RunningStage& stage, const std::shared_ptr<const TransformBase>& transform,
                           const StageVerdict& verdict) {
  history_.back().device = stage.record.device;
  if (!hasFile_) return;
  detail(fmt::format("Registration result checksum: {}", checksumOf(*transform)));
  for (const std::string& key : stage.plan.keys.unreadKeys())
    detail(fmt::format("Unused parameter: {}", key));
  detail(
      fmt::format("On equal samples the stage took the metric from {:.6g} to {:.6g}. Its least Jacobian "
                  "determinant is {:.3g}.",
                  verdict.startValue, verdict.endValue, verdict.leastDeterminant));
}

}  // namespace warpix
