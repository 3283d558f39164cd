#include "Components/Pyramids/Pyramid.h"

#include <algorithm>
#include <cmath>

namespace warpix {
namespace {

using Schedule = std::vector<PerAxis>;  // a value per level and axis

constexpr double largestScheduleValue = 1e5;

// A blur's cost grows with its width, and one far wider than the images leaves nothing to register.
double widestBlur(const ComponentKeys& keys) {
  constexpr int64_t onAnyImage = 1024;
  return static_cast<double>(
      std::max({onAnyImage, std::ranges::max(keys.fixed.size), std::ranges::max(keys.moving.size)}));
}

// The entries of the named keys, in rising priority, laid over `defaults`. As in elastix, a schedule
// with a gap is dropped whole.
Schedule readSchedule(const ComponentKeys& keys, const std::vector<std::string>& names,
                      const Schedule& defaults, Log& log) {
  const size_t dimension = keys.dimension(), needed = keys.levelCount * dimension;
  Schedule schedule = defaults;
  size_t given = 0;
  std::string longest;
  for (const std::string& name : names) {
    const std::vector<double> values = keys.map.list<double>(name);
    for (size_t i = 0; i < std::min(values.size(), needed); ++i) {
      if (!(values[i] >= 0 && values[i] <= largestScheduleValue)) {
        keys.map.reject(name, "must hold values from 0 to {}.", largestScheduleValue);
      }
      schedule[i / dimension][i % dimension] = values[i];
    }
    if (values.size() > given) longest = name;
    given = std::max(given, values.size());
  }
  if (given == 0 || given >= needed || !setting<bool>(keys.map, "PrintErrorMessages")) return schedule;
  log.warning(
      "{}: {} has {} values, but {} resolutions of a {}-D image need {}. {} uses its default schedule.",
      keys.map.source(), longest, given, keys.levelCount, dimension, needed, keys.label);
  return defaults;
}

void checkFactors(const ComponentKeys& keys, const std::vector<std::string>& names, const Schedule& factors) {
  for (const PerAxis& level : factors) {
    const double factor = std::ranges::max(level);
    if (factor <= widestBlur(keys)) continue;
    std::string key = "NumberOfResolutions";
    for (const std::string& name : names) {
      if (std::ranges::count(keys.map.list<double>(name), factor) > 0) key = name;
    }
    keys.map.reject(key, "makes an image {} times coarser, which leaves nothing of it. Lower it.", factor);
  }
}

Schedule readFactors(const ComponentKeys& keys, const std::vector<std::string>& names, Log& log) {
  Schedule halving(keys.levelCount, PerAxis{1, 1, 1, 1, 1});
  for (int level = 0; level < keys.levelCount; ++level) {
    std::fill_n(halving[level].begin(), keys.dimension(), std::ldexp(1, keys.levelCount - 1 - level));
  }
  const Schedule given = readSchedule(keys, names, halving, log);
  checkFactors(keys, names, given);
  Schedule whole = given;
  for (PerAxis& level : whole)
    std::ranges::transform(level, level.begin(), [](double factor) { return std::floor(factor); });
  if (whole != given)
    log.warning("{}: the schedule of {} needs whole numbers. As in elastix 5.0, fractions are dropped.",
                keys.map.source(), keys.label);
  return whole;
}

Schedule readFactors(const ComponentKeys& keys, Side side, Log& log) {
  const std::string own = fmt::format("{}ImagePyramidSchedule", nameOf(side));
  return readFactors(keys, {"ImagePyramidSchedule", own, keys.label + "Schedule"}, log);
}

Schedule neverRising(Schedule schedule, double least) {
  for (size_t level = 0; level < schedule.size(); ++level) {
    for (int axis = 0; axis < maxAxes; ++axis) {
      double& value = schedule[level][axis];
      value = std::max(least, level == 0 ? value : std::min(value, schedule[level - 1][axis]));
    }
  }
  return schedule;
}

Index wholeNumbers(const PerAxis& values) {
  Index whole;
  std::ranges::transform(values, whole.begin(), [](double value) { return static_cast<int64_t>(value); });
  return whole;
}

template <class StepAt>
Pyramid oneStepPerLevel(const Schedule& factors, StepAt stepAt) {
  Pyramid pyramid;
  for (size_t level = 0; level < factors.size(); ++level) {
    pyramid.levels.push_back({{stepAt(level)}, wholeNumbers(factors[level])});
  }
  return pyramid;
}

PyramidStep blurAndShrink(const Index& factors, int dimension, bool blursUnshrunkAxes) {
  PyramidStep step{.shrink = factors};
  for (int axis = 0; axis < dimension; ++axis) {
    const double sigma = static_cast<double>(factors[axis]) / 2;
    if (factors[axis] > 1 || blursUnshrunkAxes) step.blur[axis] = discreteGaussianTaps(sigma * sigma);
  }
  return step;
}

bool eachDividesTheLast(const Schedule& factors) {
  for (size_t level = 1; level < factors.size(); ++level) {
    for (int axis = 0; axis < maxAxes; ++axis) {
      if (std::fmod(factors[level - 1][axis], factors[level][axis]) != 0) return false;
    }
  }
  return true;
}

}  // namespace

Pyramid smoothingPyramid(const ComponentKeys& keys, Side side, Log& log) {
  const Schedule factors = readFactors(keys, side, log);
  return oneStepPerLevel(factors, [&](size_t level) {
    PyramidStep step;
    for (int axis = 0; axis < keys.dimension(); ++axis)
      step.blur[axis] = recursiveGaussianTaps(factors[level][axis] / 2);
    return step;
  });
}

Pyramid shrinkingPyramid(const ComponentKeys& keys, Side side, Log& log) {
  const Schedule factors = neverRising(readFactors(keys, side, log), 1);
  return oneStepPerLevel(factors,
                         [&](size_t level) { return PyramidStep{.shrink = wholeNumbers(factors[level])}; });
}

Pyramid recursivePyramid(const ComponentKeys& keys, Side side, Log& log) {
  const Schedule factors = neverRising(readFactors(keys, side, log), 1);
  Pyramid pyramid = oneStepPerLevel(factors, [&](size_t level) {
    return blurAndShrink(wholeNumbers(factors[level]), keys.dimension(), true);
  });
  if (!eachDividesTheLast(factors)) return pyramid;

  std::vector<PyramidStep> steps;
  Index finer{1, 1, 1, 1, 1};
  for (auto level = pyramid.levels.rbegin(); level != pyramid.levels.rend(); ++level) {
    Index ratio;
    std::ranges::transform(level->factors, finer, ratio.begin(), std::divides());
    if (product(ratio) > 1) steps.push_back(blurAndShrink(ratio, keys.dimension(), false));
    level->steps = steps;
    finer = level->factors;
  }
  return pyramid;
}

Pyramid genericPyramid(const ComponentKeys& keys, Side side, Log& log) {
  const std::string own = fmt::format("{}ImagePyramid", nameOf(side));
  const std::vector<std::string> names{"ImagePyramidRescaleSchedule", "ImagePyramidSchedule",
                                       own + "RescaleSchedule", own + "Schedule"};
  const Schedule factors = neverRising(readFactors(keys, names, log), 1);
  const Schedule none(keys.levelCount);
  const Schedule sigmas = neverRising(
      readSchedule(keys, {"ImagePyramidSmoothingSchedule", own + "SmoothingSchedule"}, none, log), 0);
  const Thinning thinning =
      setting<bool>(keys.map, "ImagePyramidUseShrinkImageFilter") ? Thinning::Shrink : Thinning::Resample;
  const PerAxis& spacing = (side == Side::Fixed ? keys.fixed : keys.moving).spacing;
  const bool shrinks = product(wholeNumbers(factors[0])) > 1;

  return oneStepPerLevel(factors, [&](size_t level) {
    PyramidStep step{.shrink = wholeNumbers(factors[level]), .thinning = thinning};
    for (int axis = 0; axis < keys.dimension(); ++axis) {
      const bool staysSharp = !shrinks || (level + 1 == factors.size() && factors[level][axis] == 1);
      const double byDefault = staysSharp ? 0 : factors[level][axis] / 2;
      const double inVoxels = sigmas == none ? byDefault : sigmas[level][axis] / spacing[axis];
      step.blur[axis] = recursiveGaussianTaps(std::min(inVoxels, widestBlur(keys)));
    }
    return step;
  });
}

}  // namespace warpix
