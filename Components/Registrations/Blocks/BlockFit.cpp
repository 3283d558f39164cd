#include "Components/Registrations/Blocks/BlockFit.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Bounds.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Reduced.h"
#include "Common/Image/Regions.h"
#include "Components/Models/Flow.h"
#include "Components/Registrations/JobImages.h"
#include "Components/Registrations/LevelDescent.h"
#include "Components/Registrations/PresetLevels.h"
#include "Components/Registrations/StageVariant.h"

namespace warpix {
namespace {

double tune(const char* name, double value) {
  const char* own = std::getenv(name);
  return own ? std::atof(own) : value;
}

// A block is read a little beyond where it begins, as the fit will move it.
constexpr int64_t movingMargin = 6;

struct NothingThere {};

// The voxels of a grid around where the block's nodes lie in its image.
Region regionAround(const Geometry& grid, const BlockTask& task, Side side) {
  const AffineMap toIndex = worldToIndex(grid);
  const AffineMap fromNode =
      toIndex.after(side == Side::Fixed ? AffineMap{} : task.linear).after(indexToWorld(task.nodes));
  Bounds bounds;
  for (int64_t node = 0; node < task.nodes.voxelCount(); ++node) {
    const Vector shift =
        side == Side::Fixed ? Vector::Zero() : Vector(toIndex.linear * toVector(task.start[node]));
    bounds.include(fromNode(toVector(voxelOf(task.nodes.whole(), node))) + shift);
  }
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
    return Source(level.read(regionAround(level.info().geometry, task, side)), whole.name());
  });
}

// The stage's keys for a field on these images. All its levels are alike, and the last is used.
ParameterMap keysFor(const BlockTask& task, const Inputs& parts, double shareOfImage) {
  ParameterMap keys = task.keys;
  keys.set("Transform", "DiffeomorphicTransform");
  const std::vector sizes(setting<int>(keys, "NumberOfResolutions"), task.voxelSize);
  fitLevels(keys, sizes, parts.fixed.images[0].info().geometry, parts.moving.images[0].info().geometry,
            {.most = {},
             .fewest = {},
             .mostLevels = 0,
             .stepInVoxels = tune("T_STEP", 0.5),
             .leastBlurInPlane = 0});
  keys.set("MaximumNumberOfIterations", task.iterations);
  // The points' cost is a mean over all of them, and the images' only over the block.
  const std::vector<std::string> metrics = keys.list<std::string>("Metric");
  for (size_t number = 0; number < metrics.size(); ++number) {
    if (metrics[number] != "CorrespondingPointsEuclideanDistanceMetric") continue;
    const std::string key = fmt::format("Metric{}Weight", number);
    keys.set(key, keys.perLevel("", key, sizes.size() - 1, 1.0) / shareOfImage);
  }
  return keys;
}

double costOfImages(Level& level, const LevelPlan& plan, const Parameters& nodes) {
  level.cost().stepper().setParameters(nodes);
  const IterationRow row = level.cost().evaluate([](const Sampler& sampler) { return sampler.set(0); }).row;
  double cost = 0;
  for (const TermPlan& term : plan.terms) {
    if (!term.metric.isPenalty) cost += row.terms[term.number].weight * row.terms[term.number].result.value;
  }
  return cost;
}

// Beyond the reach of any window, so that only chance is left of the match.
Parameters mismatched(Parameters nodes, const BlockTask& task, const Geometry& voxels) {
  Vector steps(7, 6, 5, 0);
  for (int axis = 0; axis < spaceAxes; ++axis)
    steps[axis] = std::min(steps[axis], std::floor(static_cast<double>(voxels.size[axis]) / 8));
  const math::float4 shift = toFloat4(task.linear.linear * indexToWorld(voxels).linear * steps);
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
  // The stage's own smoothing is meant for cells of two voxels.
  if (finestSpacingOf(task.nodes) > 3 * task.voxelSize)
    flow.smoothing = setting<double>(task.keys, "BlockUpdateSmoothingInCells");
  Level level(context, last, fieldBasis(mappedGrid(task.nodes, task.linear), task.start, flow));

  const double byChance = costOfImages(level, own, mismatched(task.start, task, inputs.fixed.geometry()));
  const double before = costOfImages(level, own, task.start);
  if (std::getenv("T_SAY")) fmt::print("  chance {:.4f} before {:.4f}\n", byChance, before);
  if (byChance - before <= tune("T_LEAD", 0.05) * std::abs(byChance)) return {backend.name()};

  Parameters moves = descend(level, own.optimizer, [] {});
  const double after = costOfImages(level, own, moves);
  double distance = 0;
  for (size_t node = 0; node < moves.size(); ++node) {
    moves[node] -= task.start[node];
    distance += toVector(moves[node]).norm();
  }
  if (std::getenv("T_SAY"))
    fmt::print("    after {:.4f} gain {:.4f} move {:.3f}\n", after,
               (before - after) / (byChance - std::min(before, after)),
               distance / moves.size() / task.voxelSize);
  if (!(after < before && std::isfinite(distance))) return {backend.name(), 0, 0, Parameters(moves.size())};
  return {backend.name(), (before - after) / (byChance - after),
          distance / static_cast<double>(moves.size()) / task.voxelSize, std::move(moves)};
} catch (const UnusableMetric&) {
  return {backend.name()};
}

}  // namespace

BlockAnswer fitBlock(const Inputs& inputs, const BlockTask& task, Devices& devices) try {
  Log silent;  // the whole stage has given these warnings
  const Inputs parts = partsOf(inputs, task);
  const Geometry whole = reducedTo(inputs.fixed.images[0], task.voxelSize).info().geometry;
  const ParameterMap keys = keysFor(
      task, parts, static_cast<double>(task.voxels.voxelCount()) / static_cast<double>(whole.voxelCount()));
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
