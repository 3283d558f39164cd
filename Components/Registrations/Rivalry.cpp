#include "Components/Registrations/Rivalry.h"

#include <algorithm>
#include <cmath>

#include "Common/Compute/Frames.h"
#include "Components/Transforms/NeighbourMath.h"

namespace warpix {
namespace {

// In cells. Where the fits are nearer to each other, the next level's descent closes the gap.
constexpr float leastGap = 0.4F;
constexpr int noPart = -1;

// Connected nodes at which the fits differ. They meet at its border, so it can change sides as a whole.
struct Part {
  int64_t nodes = 0;
  double squaredGaps = 0;
  double forRival = 0, against = 0;

  // Squares let the voxels that show structure outvote the many that do not.
  void hear(float own, float rival) {
    const double gain = std::log((1.02F - own) / (1.02F - rival));
    (gain > 0 ? forRival : against) += gain * gain;
  }
  bool takesRival() const { return forRival > 3.5 * against; }
};

struct Parts {
  std::vector<Part> parts;
  std::vector<int> ofNode;
};

Parts partsOf(const Basis& basis, const Parameters& rival, int dimension) {
  const math::Matrix3 toCells = toMatrix3(basis.worldToBasis.linear);
  const auto squaredGapAt = [&](int64_t node) {
    const math::float4 gap = math::multiply(&toCells, 3, rival[node] - basis.start[node]);
    return math::sumOfLanes(gap * gap, 3);
  };
  const math::Layout& layout = basis.grid.layout;
  Parts found{{}, std::vector(rival.size(), noPart)};
  std::vector<int> waiting;
  const auto reach = [&](int node) {
    if (found.ofNode[node] != noPart || squaredGapAt(node) < leastGap * leastGap) return;
    found.ofNode[node] = static_cast<int>(found.parts.size());
    waiting.push_back(node);
  };
  for (int seed = 0; seed < std::ssize(rival); ++seed) {
    Part part;
    for (reach(seed); !waiting.empty();) {
      const int node = waiting.back();
      waiting.pop_back();
      ++part.nodes;
      part.squaredGaps += squaredGapAt(node);
      const math::int4 at{node % layout.size[0], node / layout.size[0] % layout.size[1],
                          node / layout.size[0] / layout.size[1], 0};
      for (int axis = 0; axis < dimension; ++axis) {
        reach(node + math::toNext(&layout, at, axis));
        reach(node + math::toPrevious(&layout, at, axis));
      }
    }
    if (part.nodes > 0) found.parts.push_back(part);
  }
  return found;
}

void hearTerm(Level& level, int number, const Basis& basis, const Parameters& rival, Parts& found) {
  const auto agreementOf = [&](const Parameters& nodes) {
    level.cost().stepper().setParameters(nodes);
    return level.cost().terms()[number].term->agreement();
  };
  const std::vector<float> own = agreementOf(basis.start), other = agreementOf(rival);
  const std::vector<math::float4> places = level.placesOfVoxels(number);
  const math::Layout& layout = basis.grid.layout;
  const math::float4 last = math::lastPositionIn(&layout);
  for (size_t voxel = 0; voxel < own.size(); ++voxel) {
    if (own[voxel] < 0 || other[voxel] < 0 || own[voxel] == other[voxel] || std::isnan(places[voxel][0]))
      continue;
    const int part =
        found.ofNode[math::offsetOf(&layout, 3, math::truncated(math::clamped4(places[voxel], last) + 0.5F))];
    if (part != noPart) found.parts[part].hear(own[voxel], other[voxel]);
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
