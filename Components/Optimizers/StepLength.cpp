#include "Components/Optimizers/StepLength.h"

#include <cmath>

namespace warpix {
namespace {

// Steps are taken in float, and a device may flush what is smaller to 0.
constexpr double least = std::numeric_limits<float>::min();

}  // namespace

double readStepLength(const ComponentKeys& keys, std::string_view key, std::optional<double> fallback) {
  const double length = fallback ? keys.getOr(key, *fallback) : keys.get<double>(key);
  constexpr auto remedy = "Raise it, or remove it to get the default";
  if (length < 0) keys.reject(key, fmt::format("must be above 0, or the steps lead uphill. {}.", remedy));
  if (length < least)
    refuseStandstill(keys, key, length == 0 ? "must be above 0" : "must be above 0 as a float", remedy);
  return length;
}

double readMaximumStepLength(const ComponentKeys& keys) {
  const double meanSpacing =
      (keys.fixed.spacing[0] + keys.fixed.spacing[1] + keys.moving.spacing[0] + keys.moving.spacing[1]) / 4;
  const double ratio = keys.map.findPerLevel<double>(keys.label, "MaximumStepLength", keys.level)
                           ? keys.get<double>("MaximumStepLengthRatio")  // which the length overrides
                           : readStepLength(keys, "MaximumStepLengthRatio");
  return readStepLength(keys, "MaximumStepLength", ratio * meanSpacing);
}

math::StepRule readSigmoid(const ComponentKeys& keys, bool takesDefaults) {
  const auto number = [&](const char* key, double lowest) {
    return static_cast<float>(takesDefaults ? defaultOf<double>(key) : keys.within(key, lowest));
  };
  math::StepRule rule{};
  rule.initialTime = static_cast<float>(keys.within("SigmoidInitialTime", 0.0));
  rule.sigmoidMax = number("SigmoidMax", 0);
  rule.sigmoidMin = number("SigmoidMin", -HUGE_VAL);
  if (rule.sigmoidMin > 0) keys.reject("SigmoidMin", "must not be above 0.");
  rule.sigmoidScale = number("SigmoidScale", 0);
  return rule;
}

void readGain(const ComponentKeys& keys, math::StepRule& rule) {
  rule.a = static_cast<float>(readStepLength(keys, "SP_a"));
  rule.offset = static_cast<float>(keys.within("SP_A", 0.0));
  rule.alpha = static_cast<float>(keys.within("SP_alpha", 0.0));
  if (rule.a / std::pow(rule.offset + 1, rule.alpha) < least) {
    refuseStandstill(keys, "SP_alpha", "must leave the gain SP_a / (SP_A + 1)^SP_alpha above 0 as a float",
                     "Lower it: 0.602 to 1 is usual");
  }
}

void refuseStandstill(const ComponentKeys& keys, std::string_view key, std::string_view cause,
                      std::string_view remedy) {
  if (keys.get<int>("MaximumNumberOfIterations") == 0) return;
  keys.reject(key, fmt::format("{}, or the transform never moves. {}. To take no steps, set "
                               "(MaximumNumberOfIterations 0).",
                               cause, remedy));
}

}  // namespace warpix
