#include "Components/Quality/Correspondence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/Parallel.h"
#include "Common/Base/Stopwatch.h"
#include "Components/Quality/EdgeAgreement.h"
#include "Components/Quality/LeftBehind.h"
#include "Components/Quality/MirrorLead.h"

// Testing/Benchmarks/verdicts.py measures how well the numbers here divide good runs from bad ones.

namespace warpix {
namespace {

// At this size a rigid fit of two sections is still near enough.
constexpr int64_t coarsePlaneCells = 80L * 80;

std::optional<EdgeAgreement> loggedAgreementOf(const Thumbnails& view, std::string& figures) {
  const std::optional<EdgeAgreement> edges = edgeAgreementOf(view);
  if (!edges) return edges;
  figures +=
      fmt::format(
          "On {} cells, edges win {:.3f} of the comparisons and correlate by {:.3f}, at a strain of {:.3f}. "
          "The halves correlate by {:.3f} to {:.3f}, and the smoothness is {:.3f}.",
          view.fixed.geometry().sizeText(), edges->wins, edges->correlation, view.strain, edges->worstHalf,
          edges->bestHalf, edges->smoothness) +
      "\n";
  return edges;
}

// The more a transform bends, the more edges it can line up by chance. Beyond some point the strain is
// that of one part which has moved far.
bool correlates(const std::optional<EdgeAgreement>& edges, const Thumbnails& view, double least) {
  return edges && edges->correlation >= least + 0.35 * std::min(view.strain, 0.25);
}

// Chance does more in a plane, with few tiles, and with tiles that are alike. In space a search's high score
// is evidence of its own, which helps tubes and slabs, whose edges tell nothing along one axis.
bool convinces(const std::optional<EdgeAgreement>& edges, const Thumbnails& view,
               const SearchScores& search) {
  if (!edges) return false;
  const double inPlane = 0.775 + 0.25 * std::sqrt(view.strain);
  const double inSpace = (search.pose > convincingScore ? 0.65 : 0.693) + 0.1 * view.strain +
                         std::max(edges->smoothness - 0.36, 0.0);
  const double chance = view.fixed.geometry().dimension == 2 ? inPlane : inSpace;
  return edges->wins + 0.1 * edges->correlation >= chance + 0.25 / std::sqrt(edges->tiles) ||
         correlates(edges, view, 0.5);
}

// Noise can hide all slopes. Without it, blurred images would agree too readily by their outlines.
bool correlatesUnderNoise(const EdgeAgreement& edges, Thumbnails view, std::string& figures) {
  for (int round = 0; round < 2 && edges.smoothness < 0.1; ++round) {
    view = round == 0 ? view.halved().blurred() : view.blurred().blurred();
    if (correlates(loggedAgreementOf(view, figures), view, 0.54)) return true;
  }
  return false;
}

// What one pair of images says. Of several, the one that comes last here decides: what one channel lacks
// another may show, but a part that is left behind in one is so in all.
enum class Finding { TooSmall, Chance, Half, Fit, LeftBehind };

struct Comparison {
  Finding finding = Finding::TooSmall;
  std::string cause{};  // the end of a warning
};

Comparison compare(const Thumbnails& fine, const Geometry& fixed, bool isLinear, const SearchScores& search,
                   std::string& figures) {
  Thumbnails coarse = fine;
  while (fixed.dimension == 2 && coarse.fixed.geometry().voxelCount() > coarsePlaneCells)
    coarse = coarse.halved();
  std::optional<EdgeAgreement> edges;
  LeftBehind part;
  // A linear transform is not meant to follow a part.
  parallelParts(isLinear ? 1 : 2, [&](int task) {
    if (task == 0) edges = loggedAgreementOf(coarse, figures);
    if (task == 1) part = leftBehindIn(coarse);
  });
  const bool hasFiner = coarse.fixed.geometry() != fine.fixed.geometry();
  if (edges && !convinces(edges, coarse, search) &&
      !(hasFiner && convinces(loggedAgreementOf(fine, figures), fine, search)) &&
      !correlatesUnderNoise(*edges, coarse, figures)) {
    return {
        Finding::Chance,
        ": their edges line up hardly better than by chance. Check that both show the same object, and "
        "that neither is mirrored. Then use a preset without an initial transform, or give it three or more "
        "pairs of points; if the shapes differ, use the preset accurate."};
  }
  // The best of many poses has edges that line up better than by chance, even where all of them are wrong.
  if (search.rivalLead > 0.9 && !correlates(edges, coarse, 0.3) &&
      !(edges && correlatesUnderNoise(*edges, coarse, figures))) {
    return {Finding::Chance,
            ": a placing far from this one fits about as well, and neither fits closely. Correct their "
            "headers, or give three or more pairs of points."};
  }
  if (edges && edges->bestHalf > 0.7 && edges->worstHalf < 0.15 + 0.5 * coarse.strain) {
    return {Finding::Half,
            " in about half of their overlap, though the rest fits. If that half is known to differ, leave "
            "it out with a fixed mask; if it has moved, give pairs of points in it."};
  }
  const Finding otherwise = edges ? Finding::Fit : Finding::TooSmall;
  if (isLinear) return {otherwise};
  figures += fmt::format("A share of {:.3f} of the tiles is left behind.", part.share) + "\n";
  if (part.share <= 0.035) return {otherwise};
  const Vector voxel = worldToIndex(fixed)(part.place);
  return {
      Finding::LeftBehind,
      fmt::format(
          " in a part, as around the fixed image's voxel ({:.0f}): it has moved further than the transform "
          "followed. "
          "Give a fixed mask of that part, or pairs of points in it, or lower the weight of the penalty.",
          fmt::join(voxel.data(), voxel.data() + fixed.dimension, ", "))};
}

}  // namespace

Correspondence correspondenceOf(const StageInputs& inputs, const TransformChain& chain, SearchScores search) {
  if (inputs.fixed.geometry().dimension > 3) return {};
  std::string figures;
  const Stopwatch stopwatch;
  std::optional<Thumbnails> images;
  Comparison decisive;
  for (const int number : inputs.judgedPairs) {
    const StageInputs pair = inputs.pair(number);
    const std::optional<Thumbnails> own = thumbnailsOf(pair, chain);
    if (!own) continue;
    const Comparison comparison =
        compare(*own, pair.fixed.geometry(), chain.affine().has_value(), search, figures);
    if (images && comparison.finding <= decisive.finding) continue;
    images = own;
    decisive = comparison;
  }
  std::string cause = decisive.cause;
  if (images && cause.empty() && search.mirrorLead == 0) search.mirrorLead = mirrorLeadOf(*images);
  figures += fmt::format("A mirror image scores {:.2f} times as much. Comparing the images took {:.4f} s.",
                         search.mirrorLead, stopwatch.seconds());
  // Two subjects of a symmetric shape score about the same either way round. Between unrelated images a
  // slight lead may be chance, and so names no cause.
  if (search.mirrorLead >= (cause.empty() ? 1.2 : 2)) {
    cause =
        ": the mirror image of one fits the other far better. Correct the direction in its header, or flip "
        "it; "
        "or give pairs of points to the preset affine, bspline or accurate, which may then mirror it.";
  }
  return {cause.empty() ? "" : std::string(unmatchedWords) + cause, figures};
}

}  // namespace warpix
