#include "Components/Quality/StageJudge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr const char* smallerSteps =
    R"(The steps are probably too large: lower SP_a or MaximumStepLength, or use )"
    R"(AdaptiveStochasticGradientDescent with (AutomaticParameterEstimation "true") and )"
    R"((AutomaticScalesEstimation "true").)";

struct Probe {
  Vector voxel;
  double determinant = 1;
};

// Looks at a stage's transform at voxels of the fixed image.
class Survey {
 public:
  Survey(const OptimisedStage& stage, const StageInputs& inputs)
      : stage_(stage),
        inputs_(inputs),
        grid_(inputs.fixed.geometry()),
        toWorld_(indexToWorld(grid_)),
        region_(inputs.fixedMask ? inputs.fixedMask->boundingBoxOn(grid_).value_or(Region{}) : grid_.whole()),
        whole_(inputs.initial.then(stage.end, inputs.combination)),
        orientation_(std::copysign(1.0, determinantOf(inputs.initial.spatialJacobian(centreOf(grid_))))) {
    // Points may have given the start a mirror image, or another size.
    if (const std::optional<AffineMap> start = stage.start->affine(); start && inputs.hasPointPairs())
      startVolume_ = determinantOf(start->linear);
  }

  // Spread by multiples of irrational numbers, which fall in step with no grid of nodes.
  std::vector<Probe> probes(int64_t wanted) const {
    const Eigen::Array4d stride = Eigen::Array4d(2, 3, 5, 7).sqrt();
    wanted = std::min(wanted, region_.voxelCount());
    std::vector<Probe> found;
    for (int64_t number = 0; number < 8 * wanted && std::ssize(found) < wanted; ++number) {
      const Eigen::Array4d turns = 0.5 + stride * static_cast<double>(number);
      const Vector voxel = toVector(region_.start).array() +
                           ((turns - turns.floor()) * toVector(region_.size).array()).floor();
      if (counts(voxel)) found.push_back({voxel});
    }
    parallelFor(std::ssize(found), 256, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) found[i].determinant = determinantAt(found[i].voxel);
    });
    return found;
  }

  // A small fold lies between the probes, at the bottom of a dip that some of them are in.
  Probe deepestNear(Probe probe, double reach) const {
    for (int round = 0; round < 24 && reach >= 1; ++round) {
      const Vector from = probe.voxel;
      for (int side = 0; side < 2 * grid_.dimension; ++side) {
        const Vector next = from + Vector::Unit(side / 2) * (side % 2 == 0 ? reach : -reach);
        if (!counts(next)) continue;
        if (const double own = determinantAt(next); own < probe.determinant) probe = {next, own};
      }
      if (probe.voxel == from) reach = std::floor(reach / 2);
    }
    return probe;
  }

  double gapBetween(const std::vector<Probe>& probes) const {
    return std::ceil(std::pow(static_cast<double>(region_.voxelCount()) / static_cast<double>(probes.size()),
                              1.0 / grid_.dimension));
  }

  // In voxels of the moving image.
  double meanMove(const std::vector<Probe>& probes) const {
    const Matrix toVoxels = worldToIndex(inputs_.moving.geometry()).linear;
    double sum = 0;
    for (const Probe& probe : probes) {
      const Vector argument = inputs_.argumentAt(toWorld_(probe.voxel));
      sum += (toVoxels * (stage_.end->map(argument) - stage_.start->map(argument))).norm();
    }
    return sum / static_cast<double>(probes.size());
  }

 private:
  bool counts(const Vector& voxel) const {
    const Eigen::Array4d inRegion = voxel - toVector(region_.start);
    return (inRegion >= 0 && inRegion < toVector(region_.size).array()).all() &&
           (!inputs_.fixedMask || inputs_.fixedMask->contains(toWorld_(voxel)));
  }

  // The folds and mirrors of earlier transforms are not this stage's.
  double determinantAt(const Vector& voxel) const {
    const Vector point = toWorld_(voxel);
    return inputs_.combination == Combination::Compose
               ? determinantOf(stage_.end->spatialJacobian(inputs_.argumentAt(point))) / startVolume_
               : orientation_ * determinantOf(whole_.spatialJacobian(point));
  }

  const OptimisedStage& stage_;
  const StageInputs& inputs_;
  Geometry grid_;
  AffineMap toWorld_;
  Region region_;
  TransformChain whole_;
  double orientation_;
  double startVolume_ = 1;
};

Probe deepestOf(const Survey& survey, std::vector<Probe> probes) {
  constexpr int64_t searches = 8;
  constexpr double farFromFolding = 0.5;
  const double gap = survey.gapBetween(probes);
  const int64_t count = std::min(searches, std::ssize(probes));
  std::partial_sort(probes.begin(), probes.begin() + count, probes.end(),
                    [](const Probe& a, const Probe& b) { return a.determinant < b.determinant; });
  if (probes.front().determinant > farFromFolding) return probes.front();
  parallelFor(count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) probes[i] = survey.deepestNear(probes[i], gap);
  });
  return *std::ranges::min_element(probes, {}, &Probe::determinant);
}

std::string foldWarning(const StageVerdict& verdict, const Probe& deepest, int dimension) {
  return fmt::format(
      "the transform folds in {} of the fixed image: its Jacobian determinant falls to {:.3g} at the voxel "
      "({:.0f}). {}",
      verdict.foldedShare < 1e-3 ? "a small part" : fmt::format("about {:.3g}%", 100 * verdict.foldedShare),
      deepest.determinant, fmt::join(deepest.voxel.data(), deepest.voxel.data() + dimension, ", "),
      adviceOnFolds);
}

// Empty if there is no sign of it.
std::string signOfDivergence(const OptimisedStage& stage, const StageInputs& inputs, bool isWorse,
                             double move, double determinant) {
  const auto& [start, end, hasRisen] = stage.cost;
  if (isWorse && move > toVector(inputs.moving.geometry().size).maxCoeff() / 4) {
    return fmt::format(
        "it moved the image by {:.0f} voxels and ended worse than it began, as the metric rose "
        "from {:.6g} to {:.6g}",
        move, start.value, end.value);
  }
  if (end.overlap < start.overlap / 3) {
    return fmt::format(
        "only {:.0f}% of the samples still map into the moving image, against {:.0f}% at the start",
        100 * end.overlap, 100 * start.overlap);
  }
  if (!stage.end->affine()) return "";
  if (determinant <= 0) return "the transform folds the image over into its mirror image";
  constexpr double absurdFactor = 20;
  if (inputs.combination == Combination::Compose &&
      (determinant < 1 / absurdFactor || determinant > absurdFactor))
    return fmt::format("the transform multiplies volumes by {:.3g}", determinant);
  return "";
}

}  // namespace

StageVerdict judgeStage(const OptimisedStage& stage, const StageInputs& inputs, const std::string& name) {
  const auto& [start, end, hasRisen] = stage.cost;
  StageVerdict verdict{start.value, end.value};
  const bool isLinear = stage.end->affine().has_value();
  const Survey survey(stage, inputs);
  const std::vector<Probe> probes = survey.probes(isLinear ? 64 : 4096);
  if (probes.empty()) return verdict;
  const Probe deepest = deepestOf(survey, probes);
  verdict.leastDeterminant = deepest.determinant;
  const auto folded = std::ranges::count_if(probes, [](const Probe& own) { return own.determinant <= 0; });
  verdict.foldedShare = static_cast<double>(folded) / static_cast<double>(probes.size());

  // Random steps leave images that were aligned a little worse off.
  constexpr double noticeableMove = 0.5;
  const double move = hasRisen ? survey.meanMove(probes) : 0;
  verdict.isWorse = move > noticeableMove && stage.cost.isComparable();

  const std::string sign = signOfDivergence(stage, inputs, verdict.isWorse, move, deepest.determinant);
  verdict.hasDiverged = !sign.empty();
  const auto warn = [&](const std::string& text) { verdict.warnings.push_back(name + ": " + text); };
  if (verdict.hasDiverged) {
    warn(fmt::format("the registration diverged: {}. {}", sign, smallerSteps));
  } else if (verdict.isWorse) {
    warn(fmt::format(
        "the registration ended worse than it began: the metric rose from {:.6g} to {:.6g}. {} If "
        "the images were aligned already, leave this stage out.",
        start.value, end.value, smallerSteps));
  }
  if (verdict.folds() && !isLinear) warn(foldWarning(verdict, deepest, inputs.fixed.geometry().dimension));
  return verdict;
}

}  // namespace warpix
