#include "Components/Quality/Correspondence.h"

#include <fmt/format.h>

#include "Common/Base/Stopwatch.h"
#include "Components/Quality/EdgeAgreement.h"
#include "Components/Quality/LeftBehind.h"

namespace warpix {
namespace {

// Testing/Benchmarks/verdicts.py measures how well the numbers here divide good runs from bad ones.
constexpr double mostLeftBehind = 0.035;
// A plane has the cells for a second look, at which a rigid fit of two sections is still near enough.
constexpr int64_t coarsePlaneCells = 80L * 80;

// The more a transform bends, the more edges it can line up by chance, above all in a plane.
bool convinces(const EdgeAgreement& edges, double strain, int dimension) {
  const double needed = dimension == 2 ? 0.8 + 0.35 * strain : 0.7 + 0.1 * strain;
  return edges.wins + 0.1 * edges.correlation >= needed || edges.correlation - 0.35 * strain >= 0.5;
}

std::string mismatchByThumbnails(const StageInputs& inputs, const TransformChain& chain, Log& log) {
  const int dimension = inputs.fixed.geometry().dimension;
  if (dimension > 3) return "";
  const Stopwatch stopwatch;
  const std::optional<Thumbnails> fine = thumbnailsOf(inputs, chain);
  if (!fine) return "";
  std::vector views{*fine};
  if (dimension == 2 && fine->fixed.geometry().voxelCount() > coarsePlaneCells) {
    views.push_back(*fine);
    while (views.back().fixed.geometry().voxelCount() > coarsePlaneCells)
      views.back() = views.back().halved();
  }

  std::optional<bool> lineUp;
  for (const Thumbnails& view : views) {
    const std::optional<EdgeAgreement> edges = edgeAgreementOf(view);
    if (!edges) continue;
    log.detail(fmt::format(
        "On {} cells, edges win {:.3f} of the comparisons and correlate by {:.3f}, at a strain of {:.3f}.",
        view.fixed.geometry().sizeText(), edges->wins, edges->correlation, view.strain));
    lineUp = lineUp.value_or(false) || convinces(*edges, view.strain, dimension);
  }
  // A linear transform is not meant to follow a part.
  const LeftBehind part = chain.affine() ? LeftBehind{} : leftBehindIn(views.back());
  log.detail(fmt::format("A share of {:.3f} of the tiles is left behind. This check took {:.4f} s.",
                         part.share, stopwatch.seconds()));
  if (!lineUp.value_or(true)) {
    return fmt::format(
        "{}: their edges line up hardly better than by chance. Check that both show the same object, and "
        "that "
        "neither is mirrored. Then use a preset without an initial transform, or give it three or more pairs "
        "of "
        "points; if the shapes differ, use the preset accurate.",
        unmatchedWords);
  }
  if (part.share <= mostLeftBehind) return "";
  const Vector voxel = worldToIndex(inputs.fixed.geometry())(part.place);
  return fmt::format(
      "{} in a part, as around the fixed image's voxel ({:.0f}): it has moved further than the transform "
      "followed. "
      "Give a fixed mask of that part, or pairs of points in it, or lower the weight of the penalty.",
      unmatchedWords, fmt::join(voxel.data(), voxel.data() + dimension, ", "));
}

}  // namespace

std::string mismatchOf(const StageInputs& inputs, const TransformChain& chain, double mirrorLead, Log& log) {
  // Two subjects of a symmetric shape score about the same either way round. Between unrelated images a
  // slight lead may be chance, and so names no cause.
  constexpr double slightLead = 1.2, clearLead = 2;
  if (mirrorLead < clearLead) {
    std::string text = mismatchByThumbnails(inputs, chain, log);
    if (!text.empty() || mirrorLead < slightLead) return text;
  }
  return fmt::format(
      "{}: the mirror image of one fits the other far better. Correct the direction in its header, or flip "
      "it; "
      "or give pairs of points to the preset affine, bspline or accurate, which may then mirror it.",
      unmatchedWords);
}

}  // namespace warpix
