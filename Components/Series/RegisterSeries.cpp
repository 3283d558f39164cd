#include "Components/Series/RegisterSeries.h"

#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Common/Base/ProgressWithin.h"
#include "Common/Base/Words.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/Compute/JobSize.h"
#include "Common/Image/Reduced.h"
#include "Components/Registrations/PresetBlocks.h"
#include "Components/Registrations/PresetLevels.h"
#include "Components/Series/Deformations.h"
#include "Components/Series/Neighbours.h"
#include "Components/Series/PassedOver.h"
#include "Components/Series/Poses.h"
#include "Components/Series/Stretches.h"

namespace warpix {
namespace {

// A mean of so many has next to no noise.
constexpr int64_t framesOfAMean = 24;

std::vector<ParameterMap> stagesOn(const SeriesInputs& inputs, const Geometry& grid) {
  std::vector<Override> changes = inputs.overrides;
  for (Override& change : changes) change.key = change.key.starts_with("1:") ? change.key : "1:" + change.key;
  return stagesOfPreset(inputs.preset, grid, grid, changes);
}

// Those that would change the kind of result, or that only a pair's own files would heed.
bool isFixedKey(std::string_view key) {
  key.remove_prefix(key.starts_with("1:") ? 2 : 0);
  constexpr std::array starts{"0:",
                              "HowToCombine",
                              "UseDirectionCosines",
                              "Overview",
                              "Block",
                              "Result",
                              "Resample",
                              "FinalBSplineInterpolationOrder",
                              "DefaultPixelValue",
                              "Compress",
                              "Write"};
  return key == "Transform" ||
         std::ranges::any_of(starts, [&](const char* start) { return key.starts_with(start); });
}

bool deforms(const SeriesInputs& inputs) { return stagesOn(inputs, inputs.grid).size() > 1; }

LinearKind kindOf(const SeriesInputs& inputs) {
  // Between neighbours the deformation takes on any stretch.
  if (deforms(inputs))
    return std::holds_alternative<ToNeighbours>(inputs.reference) ? LinearKind::Euler : LinearKind::Affine;
  return static_cast<LinearKind>(std::ranges::find(linearPresets, lowerCase(inputs.preset)) -
                                 linearPresets.begin());
}

Comparison comparisonFor(const SeriesInputs& inputs) {
  const Geometry& frame = inputs.frames.front().info().geometry;
  PresetSubject subject{inputs.grid, frame, ""};
  subject.reduce = [](double /*size*/) { return std::pair<Geometry, Geometry>(); };
  subject.memoryCap = steadyMemory();
  const double size = overviewSizeOf(subject).value_or(finestSizeOf(inputs.grid, frame, {}));
  const double bytes = voxelCountAt(frame, size) * sizeof(float) * static_cast<double>(inputs.frames.size());
  return {inputs.channel, size, bytes < static_cast<double>(cappedHostMemory()) / 3};
}

std::vector<ComparedFrame> comparedFramesOf(const SeriesInputs& inputs, const Comparison& how) {
  const InPhase reading(Phase::Reading);
  std::vector<std::optional<ComparedFrame>> made(inputs.frames.size());
  // A large frame has work for all threads, and memory for only one.
  const bool areLarge = inputs.frames.front().info().byteCount() * threadCount() > cappedHostMemory() / 16;
  parallelFor(std::ssize(made), areLarge ? std::ssize(made) : 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) made[i] = comparedFormOf(inputs.frames[i], how);
  });
  std::vector<ComparedFrame> frames;
  frames.reserve(made.size());
  for (const std::optional<ComparedFrame>& own : made) frames.push_back(own.value());
  return frames;
}

// One attempt, on one back end.
class SeriesRun {
 public:
  SeriesRun(const SeriesInputs& inputs, const Comparison& how, std::span<const ComparedFrame> frames,
            Backend& backend, Log& log)
      : inputs_(inputs),
        how_(how),
        frames_(frames),
        grid_(comparedGridOf(inputs.grid, how.voxelSize)),
        kind_(kindOf(inputs)),
        pairs_{inputs.device, inputs.jobsAtOnce, inputs.mask},
        tracker_(backend, frames.front().grid(),
                 inputs.mask ? std::optional(Mask(inputs.mask->readWithGaps())) : std::nullopt),
        fitter_{tracker_, pairs_},
        deformations_(frames, grid_,
                      deforms(inputs) ? std::optional(stagesOn(inputs, grid_).back()) : std::nullopt, pairs_),
        results_(frames.size()),
        linearLog_(log, 0, deforms(inputs) ? 0.1 : 1),
        deformableLog_(log, 0.1, 1),
        log_(log) {
    for (size_t i = 0; i < frames.size(); ++i) {
      if (frames[i].isFlat()) results_[i].verdict = FrameVerdict::Empty;
    }
  }

  SeriesResult run() && {
    if (soundAmong(results_).empty())
      throw Error(
          "Every frame has one value throughout, so there is nothing to align. Check the input and its "
          "channel.");
    std::visit([&](const auto& reference) { align(reference); }, inputs_.reference);
    deformations_.markFolds(results_);
    const bool isAligned = passOver(frames_, breaks_, results_, log_);
    return {std::move(results_), kind_, deformations_.nodes(), isAligned};
  }

 private:
  void align(const Source& image) {
    const ComparedFrame reference =
        comparedFormOf(image, {image.info().channels > 1 ? how_.channel : std::nullopt, how_.voxelSize});
    if (reference.isFlat())
      throw Error("The reference, {}, has one value throughout. Choose another.", image.name());
    fitPoses(reference, soundAmong(results_), linearLog_);
    if (deformations_.hasStage())
      deformations_.fitTo(Source(resampledFrame(reference, {}, grid_)), soundAmong(results_), results_,
                          deformableLog_);
  }

  void align(ToFrame chosen) {
    const ComparedFrame& reference = frames_[chosen.number];
    if (reference.isFlat())
      throw Error("The reference, {}, is empty. Choose another frame.", reference.source.name());
    fitPoses(reference, soundAmong(results_), linearLog_);
    FrameNumbers others = soundAmong(results_);
    std::erase(others, chosen.number);
    if (deformations_.hasStage())
      deformations_.fitTo(Source(deformations_.resampled(chosen.number, {})), others, results_,
                          deformableLog_);
  }

  // A sample of the frames meets at a typical one first, so that the mean is sharp.
  void align(ToMean /*mean*/) {
    const FrameNumbers filled = soundAmong(results_);
    const int64_t typical = typicalOf(frames_, filled);
    FrameNumbers sample = evenSampleOf(filled, framesOfAMean);
    if (std::ranges::count(sample, typical) == 0)
      sample.insert(std::ranges::lower_bound(sample, typical), typical);
    const double split =
        static_cast<double>(sample.size()) / static_cast<double>(sample.size() + filled.size());
    const auto passOverUnsound = [&] {
      std::erase_if(sample, [&](int64_t i) { return !results_[i].isSound(); });
    };

    ProgressWithin first(linearLog_, 0, split), second(linearLog_, split, 1);
    fitPoses(frames_[typical], sample, first);
    passOverUnsound();
    centrePoses(sample);
    for (const int64_t frame : filled) results_[frame].pose = results_[nearestAmong(sample, frame)].pose;
    fitPoses(meanOf(sample), filled, second);
    passOverUnsound();
    if (sample.empty()) return;
    centrePoses(soundAmong(results_));
    if (!deformations_.hasStage()) return;

    ProgressWithin third(deformableLog_, 0, split), fourth(deformableLog_, split, 1);
    deformations_.fitTo(Source(deformations_.resampled(typical, results_[typical])), sample, results_, third);
    Eigen::VectorXf total = Eigen::VectorXf::Zero(results_[sample.front()].deformation.size());
    for (const int64_t frame : sample) total += results_[frame].deformation;
    for (const int64_t frame : sample)
      results_[frame].deformation -= total / static_cast<float>(sample.size());
    deformations_.fitTo(meanOf(sample).source, soundAmong(results_), results_, fourth);
  }

  void align(ToNeighbours stack) {
    const bool stretches = kind_ > LinearKind::Euler;
    ProgressWithin first(linearLog_, 0, stretches ? 0.6 : 1), second(linearLog_, 0.6, 1);
    const StackOutcome outcome = alignNeighbours(
        frames_, inputs_.grid, stack.anchor, std::min(kind_, LinearKind::Euler), fitter_, results_, first);
    if (stretches) undoStretches(frames_, inputs_.grid, kind_, fitter_, results_, second);
    if (outcome.anchor != stack.anchor)
      log_.info(fmt::format("The stack is anchored at {}.", frames_[outcome.anchor].source.name()));
    if (deformations_.hasStage()) deformations_.fitAlongStack(results_, deformableLog_);
    breaks_ = outcome.breaks;
  }

  ComparedFrame meanOf(const FrameNumbers& sample) const {
    return comparedFormOf(Source(deformations_.meanOf(sample, results_), "the mean"), {});
  }

  // They start from their poses so far.
  void fitPoses(const ComparedFrame& reference, const FrameNumbers& numbers, Log& log) {
    std::vector<FrameLink> links;
    for (const int64_t frame : numbers) {
      if (&frames_[frame] == &reference)
        results_[frame].score = 1;
      else
        links.push_back({&reference, &frames_[frame], results_[frame].pose});
    }
    fitter_.fit(links, kind_, log);
    for (const FrameLink& link : links) {
      results_[link.frame - frames_.data()] = {
          link.pose, link.score, isFailure(link.verdict) ? FrameVerdict::Unmatched : FrameVerdict::Ok};
    }
  }

  // Makes the mean pose of these frames the identity.
  void centrePoses(const FrameNumbers& numbers) {
    std::vector<AffineMap> poses(numbers.size());
    std::ranges::transform(numbers, poses.begin(), [&](int64_t frame) { return results_[frame].pose; });
    const AffineMap back = meanPoseOf(poses, kind_, centreOf(grid_), grid_.dimension).inverse();
    for (FrameResult& result : results_) result.pose = result.pose.after(back);
  }

  const SeriesInputs& inputs_;
  Comparison how_;
  std::span<const ComparedFrame> frames_;
  Geometry grid_;
  LinearKind kind_;
  FramePairs pairs_;
  Tracker tracker_;
  LinkFitter fitter_;
  Deformations deformations_;
  std::vector<FrameResult> results_;
  ProgressWithin linearLog_, deformableLog_;
  Log& log_;
  FrameNumbers breaks_;
};

}  // namespace

void checkSeries(const SeriesInputs& inputs) {
  const auto count = std::ssize(inputs.frames);
  const auto* frame = std::get_if<ToFrame>(&inputs.reference);
  const auto* stack = std::get_if<ToNeighbours>(&inputs.reference);
  const int64_t chosen = frame != nullptr ? frame->number : stack != nullptr ? stack->anchor : 0;
  if (chosen < 0 || chosen >= count)
    throw Error("There is no frame {}: the series has {}, and the first is 0. Choose one of them.", chosen,
                count);
  for (const Override& change : inputs.overrides) {
    if (isFixedKey(change.key))
      throw Error(
          "{} cannot be set for a series. Its result has options of its own, such as the order and the "
          "format.",
          change.key);
  }
  if (!inputs.overrides.empty() && stagesOfPreset(inputs.preset, inputs.grid, inputs.grid).size() == 1) {
    throw Error(
        "In a series only a deformable stage has keys to set. Leave them out, or use the preset bspline or "
        "accurate.");
  }
  stagesOn(inputs, inputs.grid);
}

double coreSecondsFor(const SeriesInputs& inputs) {
  // A deformable stage works on each voxel some hundred times.
  return coreSecondsToResample(inputs.grid.voxelCount() * std::ssize(inputs.frames)) *
         (deforms(inputs) ? 100 : 2);
}

SeriesResult registerSeries(const SeriesInputs& inputs, Devices& devices, Log& log) {
  checkSeries(inputs);
  const Comparison how = comparisonFor(inputs);
  const std::vector<ComparedFrame> frames = comparedFramesOf(inputs, how);
  std::optional<SeriesResult> result;
  devices.run("The alignment of the frames",
              [&](Backend& backend) { result = SeriesRun(inputs, how, frames, backend, log).run(); });
  return std::move(result).value();
}

}  // namespace warpix
