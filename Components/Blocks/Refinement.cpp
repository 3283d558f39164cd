#include "Components/Blocks/Refinement.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <set>

#include "Common/Base/Countdown.h"
#include "Common/Base/Digest.h"
#include "Common/Base/Phases.h"
#include "Common/Image/Regions.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Blocks/LevelField.h"
#include "Components/Blocks/LocalWorkers.h"

namespace warpix {
namespace {

// Each first few of these numbers lie evenly over all.
std::vector<int64_t> scattered(int64_t count, int64_t wanted) {
  auto stride = static_cast<int64_t>(static_cast<double>(count) / std::numbers::phi);
  while (std::gcd(stride, count) > 1) ++stride;
  std::vector<int64_t> numbers(std::min(count, wanted));
  for (int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] = (count / 2 + i * stride) % count;
  return numbers;
}

float contrastOf(const Image& image, const std::optional<Mask>& mask) {
  const AffineMap toWorld = indexToWorld(image.geometry());
  std::vector<double> values;
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    for (const int64_t at : scattered(image.geometry().voxelCount(), 1 << 15)) {
      if (!mask || mask->contains(toWorld(toVector(voxelOf(image.geometry().whole(), at)))))
        values.push_back(static_cast<double>(image.values<T>()[at]));
    }
  });
  const Eigen::Map<const Eigen::ArrayXd> all(values.data(), std::ssize(values));
  return values.empty() ? 0 : static_cast<float>((all - all.mean()).abs().mean());
}

// Tells this run from one of other inputs or settings, or on another kind of device.
uint64_t digestOfRun(const RunningStage& stage, const TransformChain& chain) {
  const std::string keys = formatParameters(stage.plan.keys);
  uint64_t digest = digestOf(std::as_bytes(std::span(keys)));
  for (int number = 0; number < std::ssize(stage.plan.fixedPyramids); ++number) {
    const StageInputs pair = stage.inputs.pair(number);
    digest = digestOf(pair.fixed.bytes(), digestOf(pair.moving.bytes(), digest));
  }
  const Geometry& grid = stage.inputs.fixed.geometry();
  for (const int64_t at : scattered(grid.voxelCount(), 1 << 12)) {
    const Vector target = chain.map(indexToWorld(grid)(toVector(voxelOf(grid.whole(), at))));
    digest = digestOf(std::as_bytes(std::span(target.data(), grid.dimension)), digest);
  }
  return digest;
}

// What the blocks of a level have found.
struct Tally {
  int64_t blocks = 0, filled = 0, gaining = 0, nodes = 0;
  double moves = 0;

  void add(const BlockAnswer& answer) {
    ++blocks;
    filled += answer.isEmpty ? 0 : 1;
    gaining += answer.moves.empty() ? 0 : 1;
    nodes += std::ssize(answer.moves);
    for (const math::float4 move : answer.moves) moves += std::sqrt(math::sumOfLanes(move * move, 3));
  }
};

class RefinementRun {
 public:
  RefinementRun(const Refinement& refinement, Log& log)
      : own_(refinement),
        stage_(refinement.stage),
        log_(log),
        store_(own_.inputs.blockStore),
        countdown_(log, std::transform_reduce(own_.levels.begin(), own_.levels.end(), 0.0, std::plus(),
                                              std::mem_fn(&BlockLevel::work))),
        task_{stage_.plan.keys, stage_.inputs.usesDirectionCosines, own_.channels} {
    task_.leastLead = 0.002 * std::abs(stage_.record.levels.back().metric);
    for (int number = 0; number < std::ssize(stage_.plan.fixedPyramids); ++number) {
      const StageInputs pair = stage_.inputs.pair(number);
      task_.contrasts.push_back(
          {contrastOf(pair.fixed, pair.fixedMask), contrastOf(pair.moving, pair.movingMask)});
    }
  }

  TransformChain::Link refine(TransformChain::Link link) {
    const TransformChain& initial = stage_.inputs.initial;
    store_->open(digestOfRun(stage_, initial.then(link.transform, link.combination)));
    Geometry known = stage_.inputs.fixed.geometry();
    for (int number = 0; number < std::ssize(own_.levels); ++number) {
      const BlockLevel& level = own_.levels[number];
      const LevelField field(level.grid, number, initial.then(link.transform, link.combination), known,
                             store_);
      if (!addsAnything(level, field)) continue;
      link = field.blended(leastDeterminant());
      known = level.voxels;
    }
    const bool isAtFinest = known.size == own_.levels.back().voxels.size;
    log_.info(fmt::format("The refinement {} at {} voxels, of size {:.4g}{}.",
                          isAtFinest ? "ended" : "stopped", known.sizeText(), finestSpacingOf(known),
                          isAtFinest ? "" : ": finer levels add nothing"));
    for (const std::string& device : devices_) stage_.devices.noteWork("The refinement", device);
    return link;
  }

 private:
  // Below what the blocks keep to, so that only their seams are eased.
  float leastDeterminant() const {
    return static_cast<float>(
        stage_.plan.keys.get("MinimumJacobianDeterminant", defaultOf<double>("MinimumJacobianDeterminant")) /
        2);
  }

  // The images' cost is a mean over the voxels. A point keeps the pull of as many as it had in the overview.
  void weighPoints(const BlockLevel& level, int64_t block) {
    const Geometry& overview = stage_.inputs.fixed.geometry();
    const double factor = static_cast<double>(overview.voxelCount()) /
                          static_cast<double>(level.grid.voxelsOf(block).voxelCount()) *
                          finestSpacingOf(overview) / finestSpacingOf(level.voxels);
    const LevelPlan& last = stage_.plan.levels.back();
    for (const TermPlan& term : last.terms) {
      if (term.metric.followsPoints)
        task_.keys.set(fmt::format("Metric{}Weight", term.number), last.weights.values[term.number] * factor);
    }
  }

  // A few blocks from all over the image go first. If they have structure and none gains, the rest is spared.
  bool addsAnything(const BlockLevel& level, const LevelField& field) {
    const Stopwatch stopwatch;
    const int64_t count = level.grid.count();
    std::vector<int64_t> probes = scattered(count, std::clamp<int64_t>(count / 8, 12, 64)), rest;
    std::ranges::sort(probes);
    for (int64_t block = 0; block < count; ++block) {
      if (!std::ranges::binary_search(probes, block)) rest.push_back(block);
    }
    Tally tally;
    run(level, field, probes, tally);
    constexpr int64_t enoughToTell = 4;
    if (tally.gaining > 0 || tally.filled < enoughToTell) {
      run(level, field, rest, tally);
    } else {
      countdown_.pass(level.work() * static_cast<double>(rest.size()) / static_cast<double>(count));
    }
    log_.info(fmt::format(
        "At {} voxels, {} of {} blocks were tried in {:.1f} s: {} are empty, and {} match better. {}",
        level.voxels.sizeText(), tally.blocks, count, stopwatch.seconds(), tally.blocks - tally.filled,
        tally.gaining,
        tally.gaining == 0 ? "This level adds nothing."
                           : fmt::format("Their mean move is {:.2f} voxels.",
                                         tally.moves / static_cast<double>(tally.nodes) / level.voxelSize)));
    return tally.gaining > 0;
  }

  void run(const BlockLevel& level, const LevelField& field, const std::vector<int64_t>& blocks,
           Tally& tally) {
    const double work = level.work() / static_cast<double>(level.grid.count());
    const auto note = [&](const BlockAnswer& answer) {
      tally.add(answer);
      if (!answer.device.empty()) devices_.insert(answer.device);
    };
    std::vector<int64_t> open;
    for (const int64_t block : blocks) {
      const std::optional<BlockAnswer> answer = field.answerOf(block);
      answer ? note(*answer) : open.push_back(block);
    }
    if (const size_t kept = blocks.size() - open.size(); kept > 0) {
      countdown_.pass(work * static_cast<double>(kept));
      log_.info(fmt::format("Going on from {} finished blocks at {} voxels.", kept, level.voxels.sizeText()));
    }
    task_.voxelSize = level.voxelSize;
    task_.iterations = level.iterations;
    if (!workers_)
      workers_ =
          std::make_shared<LocalWorkers>(own_.inputs, own_.request, stage_.devices,
                                         level.blockVoxels * std::ssize(stage_.inputs.judgedPairs), log_);
    workers_->run(
        std::ssize(open),
        [&](int64_t number) {
          field.place(open[number], task_);
          weighPoints(level, open[number]);
          return packed(task_);
        },
        [&](int64_t number, const std::string& answer) {
          note(unpackedAnswer(answer));
          field.keep(open[number], answer);
          countdown_.advance(work, fmt::format("Block {} of {} at {}", tally.blocks, level.grid.count(),
                                               level.voxels.sizeText()));
        });
  }

  const Refinement& own_;
  const RunningStage& stage_;
  Log& log_;
  std::shared_ptr<BlockStore> store_;
  std::shared_ptr<Workers> workers_ = own_.inputs.workers;
  Countdown countdown_;
  BlockTask task_;
  std::set<std::string> devices_;
};

}  // namespace

TransformChain::Link refineInBlocks(const Refinement& refinement, const TransformChain::Link& whole,
                                    Log& log) {
  const InPhase iterating(Phase::Iterations);
  return RefinementRun(refinement, log).refine(whole);
}

}  // namespace warpix
