#include "Components/Metrics/Graph/Graphs.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Base/Parallel.h"
#include "Components/Metrics/LaunchMath.h"

namespace warpix {
namespace {

// All pairs are compared, which for this many takes a core a quarter of an hour or more.
constexpr int64_t mostSamples = int64_t{1} << 20;

}  // namespace

Graphs::Graphs(Backend& on, const math::GraphShape& settings, std::string keysName, LevelSetup level,
               TermBuffers termBuffers)
    : backend(on),
      source(std::move(keysName)),
      setup(std::move(level)),
      buffers(std::move(termBuffers)),
      shape(settings),
      partials(backend.allocate(math::MaxPartialSums * sizeof(math::PartialSum))) {
  shape.fixedFeatures = setup.fixedFeatures;
  shape.movingFeatures = static_cast<int>(setup.features.size()) - setup.fixedFeatures;
  std::vector<math::FeaturePlacement> all(setup.features.size());
  std::ranges::transform(setup.features, all.begin(), &FeatureImage::placement);
  placements = backend.upload(all);
}

void Graphs::makeRoomFor(const math::SampleSet& set) {
  constexpr const char* remedy =
      "Use a random ImageSampler with a NumberOfSpatialSamples of some thousands, or a wider "
      "SampleGridSpacing or ExactMetricSampleGridSpacing.";
  if (set.count > mostSamples) {
    throw Error(
        "{}: KNNGraphAlphaMutualInformation compares all pairs of samples, and {} are more than {}. {}",
        source, set.count, mostSamples, remedy);
  }
  shape.count = static_cast<int>(set.count);
  shape.rowLength = static_cast<int>(roundUp(set.count, math::RunLength));
  if (vertices.size() >= shape.rowLength * sizeof(math::Vertex)) return;

  const std::initializer_list<std::pair<Buffer*, size_t>> bytesPerVertex{
      {&vertices, sizeof(math::Vertex)},
      {&values, setup.features.size() * sizeof(float)},
      {&slopes, shape.movingFeatures * sizeof(math::float4)},
      {&edges, math::listStart(&shape, 1, 0) * sizeof(uint64_t)},
      {&pulls, math::pullCount(&shape) * sizeof(math::float4)},
      {&weights, sizeof(math::WeightSum)},
      {&pullSums, 4 * sizeof(int64_t)},  // on a device; natively half of that
      {&samples, sizeof(math::Sample)}};
  double total = 0;
  for (const auto& [buffer, bytes] : bytesPerVertex) total += static_cast<double>(bytes * shape.rowLength);
  if (const auto shortage = backend.queue() == nullptr ? memoryShortage(total) : std::nullopt) {
    throw Error("{}: a graph of {} samples with {} neighbours each {}. Lower KNearestNeighbours. {}", source,
                set.count, shape.neighbours, *shortage, remedy);
  }
  for (const auto& [buffer, bytes] : bytesPerVertex) *buffer = backend.allocate(bytes * shape.rowLength);
}

}  // namespace warpix
