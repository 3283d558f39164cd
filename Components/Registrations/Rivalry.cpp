#include "Components/Registrations/Rivalry.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Components/Transforms/NeighbourMath.h"

namespace warpix {
namespace {

// In cells. Where the fits are nearer to each other, the next level's descent closes the gap.
constexpr float leastGap = 0.4F;
constexpr int noPart = -1;

struct Votes {
  double forRival = 0, against = 0;

  // Squares let the voxels that show structure outvote the many that do not.
  void hear(float own, float rival) {
    const double gain = std::log((1.02F - own) / (1.02F - rival));
    (gain > 0 ? forRival : against) += gain * gain;
  }
};

// Connected nodes at which the fits differ. They meet at its border, so it can change sides as a whole.
struct Part {
  int64_t nodes = 0;
  double squaredGaps = 0;
  Votes votes;

  bool takesRival() const { return votes.forRival > 3.5 * votes.against; }
};

struct Parts {
  std::vector<Part> parts;
  std::vector<int> ofNode;
};

Parts partsOf(const Basis& basis, const Parameters& rival, int dimension) {
  const math::Matrix3 toCells = toMatrix3(basis.worldToBasis.linear);
  std::vector<float> squaredGaps(rival.size());
  for (size_t node = 0; node < rival.size(); ++node) {
    const math::float4 gap = math::multiply(&toCells, 3, rival[node] - basis.start[node]);
    squaredGaps[node] = math::sumOfLanes(gap * gap, 3);
  }
  const math::Layout& layout = basis.grid.layout;
  Parts found{{}, std::vector(rival.size(), noPart)};
  const auto isNew = [&](int node) {
    return found.ofNode[node] == noPart && !(squaredGaps[node] < leastGap * leastGap);
  };
  // Whole runs along x are taken at once, which keeps to the cache.
  std::vector<int> waiting;
  for (int seed = 0; seed < std::ssize(rival); ++seed) {
    if (!isNew(seed)) continue;
    Part part;
    for (waiting = {seed}; !waiting.empty();) {
      int node = waiting.back();
      waiting.pop_back();
      if (!isNew(node)) continue;
      const math::int4 at = math::voxelAt(layout.size, node);
      const int rowStart = node - at[0];
      while (node > rowStart && isNew(node - 1)) --node;
      for (const int first = node; node < rowStart + layout.size[0] && isNew(node); ++node) {
        found.ofNode[node] = static_cast<int>(found.parts.size());
        ++part.nodes;
        part.squaredGaps += squaredGaps[node];
        for (int axis = 1; axis < dimension; ++axis) {
          for (const int step : {math::toNext(&layout, at, axis), math::toPrevious(&layout, at, axis)}) {
            if (isNew(node + step) && (node == first || !isNew(node + step - 1)))
              waiting.push_back(node + step);
          }
        }
      }
    }
    found.parts.push_back(part);
  }
  return found;
}

void hearTerm(Level& level, int number, const Basis& basis, const Parameters& rival, Parts& found) {
  const auto agreementOf = [&](const Parameters& nodes) {
    level.cost().stepper().setParameters(nodes);
    return level.cost().terms()[number].term->agreement();
  };
  const std::vector<float> own = agreementOf(basis.start), other = agreementOf(rival);
  const Level::Placer placeOf = level.placerOfVoxels(number);
  const math::Layout& layout = basis.grid.layout;
  const math::float4 last = math::lastPositionIn(&layout);
  // Each piece has the votes of its runs of voxels within one part. They are added in order.
  constexpr int64_t pieceLength = 4096;
  std::vector<std::vector<std::pair<int, Votes>>> pieces(ceilDiv(std::ssize(own), pieceLength));
  parallelFor(std::ssize(pieces), 1, [&](int64_t begin, int64_t end) {
    for (int64_t voxel = begin * pieceLength; voxel < std::min(end * pieceLength, std::ssize(own)); ++voxel) {
      if (own[voxel] < 0 || other[voxel] < 0 || own[voxel] == other[voxel]) continue;
      const math::float4 place = placeOf(voxel);
      const int part =
          found.ofNode[math::offsetOf(&layout, 3, math::truncated(math::clamped4(place, last) + 0.5F))];
      if (part == noPart || std::isnan(place[0])) continue;
      auto& runs = pieces[voxel / pieceLength];
      if (runs.empty() || runs.back().first != part) runs.emplace_back(part, Votes{});
      runs.back().second.hear(own[voxel], other[voxel]);
    }
  });
  for (const auto& runs : pieces) {
    for (const auto& [part, votes] : runs) {
      found.parts[part].votes.forRival += votes.forRival;
      found.parts[part].votes.against += votes.against;
    }
  }
}

}  // namespace

RivalryOutcome chooseBetween(const Basis& basis, const Parameters& rival, const StageContext& judge,
                             int level) {
  Parts found = partsOf(basis, rival, judge.inputs.fixed.geometry().dimension);
  RivalryOutcome outcome{basis.start};
  if (found.parts.empty()) return outcome;
  Level images(judge, level, basis);
  const LevelPlan& plan = judge.plan.levels[level];
  for (const TermPlan& term : plan.terms) {
    if (!term.metric.isPenalty && plan.weights.values[term.number] != 0)
      hearTerm(images, term.number, basis, rival, found);
  }
  for (size_t node = 0; node < rival.size(); ++node) {
    if (found.ofNode[node] != noPart && found.parts[found.ofNode[node]].takesRival())
      outcome.nodes[node] = rival[node];
  }
  double meanSquare = 0;
  for (const Part& part : found.parts) {
    if (!part.takesRival()) continue;
    outcome.takenShare += static_cast<double>(part.nodes) / static_cast<double>(rival.size());
    meanSquare += part.squaredGaps / static_cast<double>(rival.size());
  }
  // Half way at a twentieth of the nodes a cell apart.
  outcome.lead = 1 - 1 / (1 + std::pow(meanSquare / 0.05, 2));
  return outcome;
}

}  // namespace warpix
