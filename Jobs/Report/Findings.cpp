#include "Jobs/Report/Findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/Error.h"
#include "Components/Quality/Correspondence.h"
#include "Components/Quality/StageJudge.h"

namespace warpix {
namespace {

// Lets a chain be judged as one stage.
class WholeChain final : public TransformBase {
 public:
  explicit WholeChain(TransformChain chain) : chain_(std::move(chain)) {}

  Vector map(const Vector& point) const override { return chain_.map(point); }
  Matrix spatialJacobian(const Vector& point) const override { return chain_.spatialJacobian(point); }
  std::optional<AffineMap> affine() const override { return chain_.affine(); }
  std::vector<double> parameters() const override { return {}; }
  void writeKeys(ParameterMap& /*keys*/) const override {}

 private:
  TransformChain chain_;
};

// warpix judges each stage as it ends, by the stage's own metric.
void judgeByLog(const LoggedRun& record, Findings& figures) {
  for (const std::string& warning : record.warnings) {
    if (warning.find(": the registration diverged") != std::string::npos) {
      figures.add(Verdict::Diverged, warning);
    } else if (warning.find(": the registration ended worse than it began") != std::string::npos) {
      figures.add(Verdict::Worse, warning);
    } else if (warning.starts_with(unmatchedWords)) {
      figures.add(Verdict::Unmatched, warning);
    }
  }
}

// The same rules for the whole run, with the loss of mutual information for a cost.
void judgeByImages(const RegisteredPair& pair, const LoggedRun& record, Findings& figures) {
  const auto& [information, correlation, overlap] = figures.similarity;
  if (overlap.after == 0) {
    return figures.add(Verdict::Diverged,
                       "No part of the fixed image maps into the moving image. Check that the images are "
                       "those that were registered, and lower SP_a or MaximumStepLength.");
  }
  // Unrelated images have 1, give or take the noise of the histogram.
  const double noticeableLoss = 0.005 + 0.1 * (information.before - 1);
  const CostChange cost{{-information.before, overlap.before},
                        {-information.after, overlap.after},
                        information.after < information.before - noticeableLoss};
  const StageVerdict verdict = judgeStage(
      {std::make_shared<WholeChain>(pair.identity), std::make_shared<WholeChain>(pair.chain), cost},
      pair.inputs, "Judged by the images' mutual information");
  // An initial transform may mirror, scale or shift at will.
  if (verdict.hasDiverged && !record.isOurs() && !record.paths.contains("-t0")) {
    figures.add(Verdict::Diverged, verdict.warnings.front());
  } else if (verdict.isWorse) {
    figures.add(Verdict::Worse,
                fmt::format("The images match less well than without the transform: their normalised mutual "
                            "information fell from {:.3f} to {:.3f}. Try smaller steps, or a better start.",
                            information.before, information.after));
  }
}

// A run that has its own verdict knew more, such as its moving mask.
void judgeCorrespondence(const RegisteredPair& pair, const LoggedRun& record, Findings& figures) {
  if (record.hasVerdict || pair.isSeries || figures.verdict == Verdict::Diverged) return;

  if (const std::string text = correspondenceOf(pair.inputs, pair.chain).warning; !text.empty())
    figures.add(Verdict::Unmatched, text);
}

void judgeByTruth(const RegisteredPair& pair, Findings& figures) {
  const PerAxis& spacing = pair.movingGrid.spacing;
  const double halfVoxel = *std::min_element(spacing.begin(), spacing.begin() + pair.spaceDimension()) / 2;
  if (const Change error = meanOf(figures.landmarkErrors); error.after > error.before + halfVoxel) {
    figures.add(Verdict::Worse,
                fmt::format("The mean landmark error rose from {:.3g} to {:.3g}. If the pictures look "
                            "right, check that the two landmark files are not swapped.",
                            error.before, error.after));
  }
  constexpr double noticeableLoss = 0.02;
  if (const Change dice = meanOf(figures.dice); dice.after < dice.before - noticeableLoss) {
    figures.add(Verdict::Worse,
                fmt::format("The mean Dice fell from {:.3f} to {:.3f}. If the pictures look right, "
                            "check that the two label maps are not swapped.",
                            dice.before, dice.after));
  }
}

void judgeFolds(const RegisteredPair& pair, Findings& figures) {
  const JacobianFigures& jacobian = figures.jacobian;
  if (jacobian.foldedVoxels == 0) return;
  const auto deepest = std::span(jacobian.leastAt).first(pair.grid().dimension);
  figures.add(Verdict::Folded,
              fmt::format("The transform folds at {} of {} voxels ({:.3g}%), most deeply at ({}). {}",
                          jacobian.foldedVoxels, jacobian.voxels, 100 * jacobian.foldedShare(),
                          fmt::join(deepest, ", "), adviceOnFolds));
}

}  // namespace

Findings judgeRun(const RegisteredPair& pair, const LoggedRun& record) {
  Findings figures{measureFigures(pair)};
  if (pair.fixedLabels && figures.labels.empty()) {
    throw Error("{} and {} have no label in common but 0. Give maps that use one number for each structure.",
                pair.fixedLabels->name(), pair.movingLabels->name());
  }
  if (figures.jacobian.voxels == 0) {
    throw Error("The mask {} covers no voxel of {}. Give the fixed image's own mask.", pair.maskName,
                pair.fixedName);
  }
  judgeByLog(record, figures);
  judgeByImages(pair, record, figures);
  judgeCorrespondence(pair, record, figures);
  judgeByTruth(pair, figures);
  judgeFolds(pair, figures);
  return figures;
}

}  // namespace warpix
