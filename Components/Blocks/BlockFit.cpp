#include "Components/Blocks/BlockFit.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Bounds.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Reduced.h"
#include "Common/Image/Regions.h"
#include "Components/Blocks/BlockGrid.h"
#include "Components/Models/Flow.h"
#include "Components/Registrations/JobImages.h"
#include "Components/Registrations/LevelDescent.h"
#include "Components/Registrations/PresetLevels.h"
#include "Components/Registrations/StageVariant.h"

namespace warpix {
namespace {

// A block is read a little beyond where it begins, as the fit will move it.
constexpr int64_t movingMargin = 6;

// Wide cells need no finest detail, and noise would draw them to half voxels, where interpolation lessens it.
constexpr VoxelCount wideCellsBlur{0.8, 0.8};

// A gain is the fall of the images' cost, and the sharpness its rise a voxel further along an axis. Both are
// shares of the lead over chance. A blunt match of windows has no detail that coarser levels lacked, and
// small gains there are artefacts.
constexpr double leastGain = 0.005, leastSharpness = 0.1, leastBluntGain = 0.05;

struct NothingThere {};

// The stage's own settings are meant for cells of two voxels.
bool hasWideCells(const BlockTask& task) { return finestSpacingOf(task.nodes) > 3 * task.voxelSize; }

// The voxels of a grid around where the block's nodes lie in its image.
Region regionAround(const Geometry& grid, const BlockTask& task, Side side) {
  const AffineMap toIndex = worldToIndex(grid);
  const AffineMap fromNode =
      toIndex.after(side == Side::Fixed ? AffineMap{} : task.linear).after(indexToWorld(task.nodes));
  Bounds bounds;
  const Matrix fromShift = side == Side::Fixed ? Matrix::Zero() : toIndex.linear;
  forEachIndex(task.nodes.whole(), [&](int64_t number, const Index& node) {
    bounds.include(fromNode(toVector(node)) + fromShift * toVector(task.start[number]));
  });
  const double margin = side == Side::Fixed ? 0 : movingMargin;
  Region region;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const auto last = static_cast<double>(grid.size[axis] - 1);
    const double low = std::fmax(std::ceil(bounds.low[axis] - margin), 0),
                 high = std::fmin(std::floor(bounds.high[axis] + margin), last);
    if (!(low <= high)) throw NothingThere{};
    region.start[axis] = std::llround(low);
    region.size[axis] = std::llround(high - low) + 1;
  }
  return region;
}

Inputs partsOf(const Inputs& inputs, const BlockTask& task) {
  return withSources(inputs, task.usesDirectionCosines, [&](const Source& whole, Side side) {
    const Source level = reducedTo(whole, task.voxelSize);
    return Source(level.readWithGaps(regionAround(level.info().geometry, task, side)), whole.name());
  });
}

// The stage's keys for a field on these images. All its levels are alike, and the last is used.
ParameterMap keysFor(const BlockTask& task, const Inputs& parts) {
  ParameterMap keys = task.keys;
  keys.set("Transform", "DiffeomorphicTransform");
  const std::vector sizes(setting<int>(keys, "NumberOfResolutions"), task.voxelSize);
  fitLevels(keys, sizes, parts.fixed.images[0].info().geometry, parts.moving.images[0].info().geometry,
            {.stepInVoxels = 0.5, .leastBlur = hasWideCells(task) ? wideCellsBlur : VoxelCount{}});
  keys.set("MaximumNumberOfIterations", task.iterations);
  return keys;
}

// The penalty spares this. It would flatten what coarser levels have found, wherever this one sees little.
Parameters broadPartOf(Parameters nodes, const Geometry& grid) {
  constexpr int rounds = 6;
  for (int64_t axis = 0, stride = 1; axis < grid.dimension; stride *= grid.size[axis++]) {
    for (int round = 0; round < rounds; ++round) {
      const Parameters before = nodes;
      forEachIndex(grid.whole(), [&](int64_t at, const Index& node) {
        if (node[axis] > 0 && node[axis] + 1 < grid.size[axis])
          nodes[at] = (before[at - stride] + before[at + stride]) * 0.25F + before[at] * 0.5F;
      });
    }
  }
  return nodes;
}

double costOfImages(Level& level, const LevelPlan& plan, const Parameters& nodes) {
  Stepper& stepper = level.cost().stepper();
  stepper.setParameters(nodes);
  for (const TermPlan& term : plan.terms) {
    const CostTerm& own = level.cost().terms()[term.number];
    own.term->evaluate(own.sampler->set(0), stepper.resultIndex(0, term.number), Term::Wanted::Value);
  }
  const IterationRow row = stepper.readRows(0, 1).front();
  double cost = 0;
  for (const TermPlan& term : plan.terms) {
    if (!term.metric.isPenalty)
      cost += plan.weights.values[term.number] * row.terms[term.number].result.value;
  }
  return cost;
}

// In voxels. A shift along a thin axis would lose the overlap.
Vector withinReach(const Vector& shift, const Geometry& grid) {
  return shift.cwiseMin(Vector((toVector(grid.size) / 8).array().floor()));
}

Parameters shiftedBy(const Vector& voxels, Parameters nodes, const BlockTask& task, const Geometry& grid) {
  const math::float4 shift =
      toFloat4(task.linear.linear * indexToWorld(grid).linear * withinReach(voxels, grid));
  for (math::float4& node : nodes) node += shift;
  return nodes;
}

BlockAnswer descendOn(Backend& backend, Backend& native, const BlockTask& task, const StagePlan& plan,
                      const StageInputs& inputs, const JobImages& images) try {
  ImageStores stores(native);
  images.leaveOutGaps(stores);
  const StageContext context{backend, plan, inputs, stores, DeviceChain(inputs.initial), {}};
  const int last = static_cast<int>(plan.levels.size()) - 1;
  const LevelPlan& own = plan.levels[last];
  FlowRule flow = plan.model->flowAt(last).value();
  if (hasWideCells(task)) flow.smoothing = setting<double>(task.keys, "BlockUpdateSmoothingInCells");
  const Parameters rest = broadPartOf(task.start, task.nodes);
  // Steps that are smoothed much could not undo the ripples of a coarser level.
  const Parameters& start = flow.smoothing > 1.5 && !hasWideCells(task) ? rest : task.start;
  Basis basis = fieldBasis(mappedGrid(task.nodes, task.linear), start, flow);
  basis.rest = rest;
  Level level(context, last, std::move(basis));

  const auto costAt = [&](const Parameters& nodes, const Vector& shift = Vector::Zero()) {
    return costOfImages(level, own, shiftedBy(shift, nodes, task, inputs.fixed.geometry()));
  };
  // Beyond the reach of any window, only chance is left of the match.
  const double byChance = costAt(start, {7, 6, 5, 0}), before = costAt(start);
  if (!(byChance - before > std::max(0.05 * std::abs(byChance), task.leastLead))) return {backend.name()};

  Parameters moves = descend(level, own.optimizer, [](int /*iterations*/) {});
  const double after = costAt(moves), lead = byChance - std::min(before, after);
  const double gain = (before - after) / lead,
               sharpness = (costAt(moves, Vector::Ones()) - after) / lead /
                           std::max(withinReach(Vector::Ones(), inputs.fixed.geometry()).sum(), 1.0);
  const bool isBlunt = sharpness < leastSharpness && !own.terms.front().metric.usesSampler;
  if (!(gain >= (isBlunt ? leastBluntGain : leastGain))) return {backend.name(), false};
  for (size_t node = 0; node < moves.size(); ++node) moves[node] -= task.start[node];
  return {backend.name(), false, std::move(moves)};
} catch (const UnusableMetric&) {
  return {backend.name()};
}

}  // namespace

BlockAnswer fitBlock(const Inputs& inputs, const BlockTask& task, Devices& devices) try {
  Log silent;  // the whole stage has given these warnings
  const Inputs parts = partsOf(inputs, task);
  const ParameterMap keys = keysFor(task, parts);
  std::vector<StagePlan> plans;
  plans.push_back(planOn(parts, keys, silent));
  std::optional<JobImages> images;
  try {
    images.emplace(parts, plans, task.usesDirectionCosines, silent, task.channels);
  } catch (const Error&) {
    return {};  // the images are flat here, or outside their masks
  }
  StageInputs block = images->ofStage(0);
  block.initial =
      TransformChain().then(std::make_shared<AffineTransform>(task.nodes.dimension, task.linear.linear,
                                                              task.linear.offset, Vector::Zero()),
                            Combination::Compose);
  block.wholeContrasts = task.contrasts;
  const StageVariant variant(plans[0], block, StageVariant::Leaning{.noisy = noisinessOf(plans[0], block)});
  BlockAnswer answer;
  devices.run("A block", [&](Backend& backend) {
    answer = descendOn(backend, devices.native(), task, variant.plan(), block, *images);
  });
  return answer;
} catch (const NothingThere&) {
  return {};
}

}  // namespace warpix
