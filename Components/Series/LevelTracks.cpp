#include "Components/Series/LevelTracks.h"

#include <map>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/BoxMeans.h"
#include "Components/Series/Poses.h"

namespace warpix {
namespace {

constexpr int mostSteps = 16;
// The derivatives hold for little more than a voxel.
constexpr double longestStep = 1.25;

// Of two displacements, in voxels and on average over the grid.
double productOf(const AffineMap& one, const AffineMap& other, const Geometry& grid) {
  const Matrix toIndex = worldToIndex(grid).linear;
  const Matrix spread = indexToWorld(grid).linear * (toVector(grid.size) / std::sqrt(12.0)).asDiagonal();
  const Vector centre = centreOf(grid);
  return (toIndex * one(centre)).dot(toIndex * other(centre)) +
         (toIndex * one.linear * spread).cwiseProduct(toIndex * other.linear * spread).sum();
}

}  // namespace

math::Track LevelTracks::State::under(const AffineMap& map) const {
  const AffineMap indices = toFrameIndex.after(map).after(indexToWorld(patches->grid));
  math::Track own = track;
  own.map = {toMatrix3(indices.linear), toFloat4(indices.offset)};
  // Where most patches differ, as under a deformation, all should have their say.
  own.slack = static_cast<float>(0.01 + 0.3 * (1 - std::sqrt(score)));
  return own;
}

double LevelTracks::State::scoreIn(const PatchTotals& totals) const {
  const double mean = meanOf(totals, math::FitScore, patches->count);
  return mean > 0 ? std::min(mean, 1.0) : 0;
}

double LevelTracks::State::step(const PatchTotals& totals, LinearKind kind) {
  const Geometry& grid = patches->grid;
  score = scoreIn(totals);
  const AffineMap solved = solveForKind(PatchEquations(totals), kind, grid, patches->radius());
  const double length = std::sqrt(productOf(solved, solved, grid));
  if (!(score > 0 && length > 0 && std::isfinite(length))) return 0;
  // Noise in the derivatives makes steps fall short, and what is left of the last one tells by how much.
  if (const double last = productOf(lastStep, lastStep, grid); last > 0)
    stride = std::clamp(stride / std::max(1 - productOf(solved, lastStep, grid) / last, 0.5), 0.3, 6.0);
  stride = std::min(stride, longestStep / length);
  lastStep = solved;
  const AffineMap move{Matrix::Identity() + stride * solved.linear, stride * solved.offset};
  pose = poseOfKind(pose.after(move.inverse()), kind, centreOf(grid), grid.dimension);
  return std::max(stride, 1.0) * length;
}

LevelTracks::LevelTracks(Backend& backend, std::span<const FrameLink> links,
                         std::span<const ReferencePatches* const> patches, Buffer frames, const Index& box,
                         const Index& patchSize)
    : backend_(backend), level_{patches.front()->grid.dimension, std::move(frames), {}, {}} {
  std::map<const ReferencePatches*, int> firstPatches;
  int patchCount = 0;
  for (const ReferencePatches* own : patches) {
    if (firstPatches.emplace(own, patchCount).second) patchCount += static_cast<int>(own->corners.size());
  }
  const size_t patchBytes = math::valuesOfPatch(toInt4(patchSize), level_.dimension) * sizeof(float);
  level_.corners = backend.allocate(patchCount * sizeof(math::float4));
  level_.patches = backend.allocate(patchCount * patchBytes);
  for (const auto& [own, first] : firstPatches) {
    backend.write(level_.corners, std::as_bytes(std::span(own->corners)), first * sizeof(math::float4));
    backend.write(level_.patches, std::as_bytes(std::span(own->values)), first * patchBytes);
  }

  for (int64_t i = 0; i < std::ssize(links); ++i) {
    const ComparedFrame& frame = *links[i].frame;
    const ReferencePatches& own = *patches[i];
    const Geometry grid = gridOfBoxes(frame.grid(), box);
    math::PatchPairs pairs{layoutOf(grid.size),
                           toInt4(patchSize),
                           math::toFloat4(toInt4(patchSize) - 1) / 2 - toFloat4(own.middle()),
                           static_cast<float>(own.radius()),
                           trackedVarianceFloor,
                           own.count,
                           static_cast<int>(ceilDiv(own.count, math::PatchesPerRun))};
    pairs.second.start = i * grid.voxelCount();
    const math::Track track{
        pairs, {}, firstPatches[&own], static_cast<float>(frame.level), static_cast<float>(1 / frame.spread),
        0};
    states_.push_back({&own, track, worldToIndex(grid), links[i].pose, links[i].score});
  }
}

void LevelTracks::consider(std::span<const FrameLink> others) {
  std::vector<size_t> distinct;
  std::vector<math::Track> tracks;
  for (size_t i = 0; i < states_.size(); ++i) {
    const State& state = states_[i];
    const AffineMap apart{others[i].pose.linear - state.pose.linear,
                          others[i].pose.offset - state.pose.offset};
    if (productOf(apart, apart, state.patches->grid) < 1) continue;
    distinct.push_back(i);
    tracks.insert(tracks.end(), {state.under(state.pose), state.under(others[i].pose)});
  }
  if (tracks.empty()) return;
  const std::vector<PatchTotals> totals = fitTracks(backend_, level_, tracks);
  for (size_t at = 0; at < distinct.size(); ++at) {
    State& state = states_[distinct[at]];
    if (state.scoreIn(totals[2 * at + 1]) > state.scoreIn(totals[2 * at]))
      state.pose = others[distinct[at]].pose;
  }
}

void LevelTracks::descend(LinearKind kind, double tolerance) {
  std::vector<State*> moving(states_.size());
  std::iota(moving.begin(), moving.end(), states_.data());
  for (int step = 0; step < mostSteps && !moving.empty(); ++step) {
    std::vector<math::Track> tracks(moving.size());
    std::ranges::transform(moving, tracks.begin(), [](const State* own) { return own->under(own->pose); });
    const std::vector<PatchTotals> totals = fitTracks(backend_, level_, tracks);
    parallelFor(std::ssize(moving), 16, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if (moving[i]->step(totals[i], kind) < tolerance) moving[i] = nullptr;
      }
    });
    std::erase(moving, nullptr);
  }
}

}  // namespace warpix
