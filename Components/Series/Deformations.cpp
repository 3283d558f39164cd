#include "Components/Series/Deformations.h"

#include "Common/Base/ProgressWithin.h"
#include "Common/Image/Regions.h"
#include "Components/Series/Trend.h"
#include "Components/Transforms/GridTransforms.h"

namespace warpix {

std::shared_ptr<const TransformBase> transformOn(DisplacementGrid nodes, const Eigen::VectorXf& deformation) {
  nodes.values.assign(deformation.begin(), deformation.end());
  nodes.values.resize(nodes.geometry.voxelCount() * nodes.geometry.dimension);
  return std::make_shared<BSplineTransform>("BSplineTransform", std::move(nodes));
}

Deformations::Deformations(std::span<const ComparedFrame> frames, Geometry grid,
                           std::optional<ParameterMap> stage, const FramePairs& pairs)
    : frames_(frames), grid_(std::move(grid)), stage_(std::move(stage)), pairs_(pairs) {}

Image Deformations::resampled(int64_t frame, const FrameResult& result) const {
  TransformChain chain;
  if (result.deformation.size() > 0) chain.links.push_back({transformOn(nodes_.value(), result.deformation)});
  chain.links.push_back({std::make_shared<AffineTransform>(grid_.dimension, result.pose.linear,
                                                           result.pose.offset, Vector::Zero())});
  return resampledFrame(frames_[frame], chain, grid_);
}

Image Deformations::meanOf(const FrameNumbers& frames, std::span<const FrameResult> results) const {
  const Image mean({grid_});
  const std::span<float> sums = mean.values<float>();
  std::ranges::fill(sums, 0.0F);
  std::vector<float> counts(sums.size());
  // Small frames keep the threads busier side by side.
  const auto atOnce = std::clamp<int64_t>((1 << 24) / grid_.voxelCount(), 1, threadCount());
  for (int64_t first = 0; first < std::ssize(frames); first += atOnce) {
    std::vector<Image> images(std::min(atOnce, std::ssize(frames) - first));
    parallelFor(std::ssize(images), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        images[i] = resampled(frames[first + i], results[frames[first + i]]);
    });
    parallelFor(std::ssize(sums), 1 << 13, [&](int64_t begin, int64_t end) {
      for (const Image& image : images) {
        const std::span<const float> values = image.values<float>();
        for (int64_t i = begin; i < end; ++i) {
          sums[i] += std::isnan(values[i]) ? 0 : values[i];
          counts[i] += std::isnan(values[i]) ? 0 : 1;
        }
      }
    });
  }
  std::ranges::transform(sums, counts, sums.begin(), std::divides());
  return mean;
}

Eigen::VectorXf Deformations::fit(const Image& fixed, const Image& moving, Log& log) {
  const PairResult found = pairs_.run(Source(fixed), Source(moving), {stage_.value()}, log);
  const DisplacementGrid& own = *found.transform.chain.links.back().transform->grid();
  std::call_once(firstFit_, [&] { nodes_ = {own.geometry, own.order, own.border}; });
  if (own.geometry != nodes_->geometry)
    throw std::logic_error("The frames' deformations lie on different grids.");
  const Eigen::Map<const Eigen::VectorXd> values(own.values.data(), std::ssize(own.values));
  return values.cast<float>() * (found.verdict == Verdict::Diverged ? 0.0F : 1.0F);
}

void Deformations::fitTo(const Source& reference, const FrameNumbers& frames, std::span<FrameResult> results,
                         Log& log) {
  const Image fixed = reference.read(grid_.whole());
  const auto fitOne = [&](size_t at, Log& own) {
    FrameResult& result = results[frames[at]];
    result.deformation = fit(fixed, resampled(frames[at], {result.pose}), own);
  };
  pairs_.forEach(frames.size(), fitOne, log);
}

void Deformations::fitAlongStack(std::span<FrameResult> results, Log& log) {
  const FrameNumbers sound = soundAmong(results);
  if (sound.size() < 2) return;
  // Displacements add up only while they are small. A second round measures what the first has left.
  constexpr int rounds = 2;
  for (int round = 0; round < rounds; ++round) {
    std::vector<Eigen::VectorXf> piledUp(sound.size());
    const auto fitOne = [&](size_t at, Log& own) {
      const int64_t from = sound[at], to = sound[at + 1];
      piledUp[at + 1] = fit(resampled(from, results[from]), resampled(to, results[to]), own);
    };
    ProgressWithin inRound(log, 1.0 * round / rounds, (round + 1.0) / rounds);
    pairs_.forEach(sound.size() - 1, fitOne, inRound);
    piledUp[0].setZero(piledUp[1].size());
    for (size_t at = 1; at < sound.size(); ++at) piledUp[at] += piledUp[at - 1];
    for (size_t at = 0; at < sound.size() && round > 0; ++at) piledUp[at] += results[sound[at]].deformation;
    const std::vector<Eigen::VectorXf> trend = trendOf(sound, piledUp);
    for (size_t at = 0; at < sound.size(); ++at) results[sound[at]].deformation = piledUp[at] - trend[at];
  }
  const FrameNumbers torn =
      numbersWhere(results.size(), [&](size_t i) { return results[i].verdict == FrameVerdict::Torn; });
  const auto fitTorn = [&](size_t at, Log& own) {
    const int64_t frame = torn[at], nearest = nearestAmong(sound, frame);
    results[frame].deformation =
        fit(resampled(nearest, results[nearest]), resampled(frame, results[frame]), own);
  };
  pairs_.forEach(torn.size(), fitTorn, log);
}

void Deformations::markFolds(std::span<FrameResult> results) const {
  if (!nodes_) return;
  const AffineMap toWorld = indexToWorld(grid_);
  const int64_t voxels = grid_.voxelCount(), samples = std::min<int64_t>(voxels, 10007);
  parallelFor(std::ssize(results), 1, [&](int64_t begin, int64_t end) {
    for (FrameResult& result : results.subspan(begin, end - begin)) {
      const std::shared_ptr<const TransformBase> own = transformOn(*nodes_, result.deformation);
      for (int64_t i = 0; i < samples && result.verdict == FrameVerdict::Ok; ++i) {
        const Vector point = toWorld(toVector(voxelOf(grid_.whole(), partStart(voxels, samples, i))));
        if (determinantOf(own->spatialJacobian(point)) <= 0) result.verdict = FrameVerdict::Folded;
      }
    }
  });
}

}  // namespace warpix
