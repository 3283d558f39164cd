// Enqueues the kernels of the graphs. Nothing here waits for the device.

#include "Common/Base/Parallel.h"
#include "Components/Metrics/Graph/Graphs.h"
#include "Components/Metrics/Graph/Information.cl.h"
#include "Components/Metrics/Graph/Placing.cl.h"
#include "Components/Metrics/Graph/Reading.cl.h"
#include "Components/Metrics/Graph/Search.cl.h"
#include "Components/Metrics/LaunchMath.h"

namespace warpix {
namespace {

// Small groups spread a few thousand vertices over all compute units.
constexpr size_t smallGroup = 32;

opencl::ProgramSource placingProgram(const LevelSetup& setup) {
  return programWith({"Components/Metrics/Graph/Placing.cl"}, {{"DIM", setup.dimension},
                                                               {"BASIS_ORDER", setup.basisOrder},
                                                               {"HAS_LINKS", setup.geometry.linkCount > 0}});
}

opencl::ProgramSource readingProgram(const LevelSetup& setup, const FeatureImage& feature) {
  return programWith({"Components/Metrics/Graph/Reading.cl"},
                     {{"DIM", setup.dimension}, {"ORDER", feature.order}});
}

opencl::ProgramSource graphProgram() {
  return programWith({"Components/Metrics/Graph/Search.cl", "Components/Metrics/Graph/Information.cl"});
}

class DeviceGraphs final : public SetMeasurer, Graphs {
 public:
  explicit DeviceGraphs(Graphs graphs)
      : Graphs(std::move(graphs)),
        geometry_(backend.upload(std::vector{setup.geometry})),
        total_(backend.allocate(sizeof(math::WeightSum))),
        place_(backend, placingProgram(setup)),
        search_(backend, graphProgram()),
        weigh_(backend, graphProgram()),
        totalWeights_(backend, graphProgram()),
        sumPulls_(backend, graphProgram()),
        finish_(backend, graphProgram()) {
    for (const FeatureImage& feature : setup.features)
      readers_.emplace_back(backend, readingProgram(setup, feature));
  }

  Measured measure(const math::SampleSet& set, Term::Wanted wanted) override {
    makeRoomFor(set);
    readFeatures(set);
    search();
    weigh(wanted == Term::Wanted::ValueAndGradient);
    const int64_t groups = std::min<int64_t>(ceilDiv(shape.count, math::MaxGroup), math::MaxPartialSums);
    finish_.set("shape"_arg = shape, "basisOrder"_arg = setup.basisOrder, "vertices"_arg = vertices,
                "total"_arg = total_, "pullSums"_arg = pullSums, "samples"_arg = samples,
                "partials"_arg = partials);
    finish_.launchGroups(groups);
    return {samples, partials, static_cast<int>(groups)};
  }

 private:
  int featureCount() const { return shape.fixedFeatures + shape.movingFeatures; }

  void readFeatures(const math::SampleSet& set) {
    place_.set("shape"_arg = shape, "set"_arg = set, "geometry"_arg = geometry_, "features"_arg = placements,
               "fixedMask"_arg = setup.fixedMask, "movingMask"_arg = setup.movingMask,
               "links"_arg = setup.links, "linkNodes"_arg = setup.linkNodes,
               "parameters"_arg = buffers.parameters, "listedVoxels"_arg = setup.listedVoxels,
               "vertices"_arg = vertices);
    place_.launchItems(shape.count, smallGroup);
    for (int i = 0; i < std::ssize(readers_); ++i) {
      readers_[i].set("shape"_arg = shape, "placement"_arg = setup.features[i].placement, "feature"_arg = i,
                      "pixels"_arg = setup.features[i].coefficients, "vertices"_arg = vertices,
                      "values"_arg = values, "slopes"_arg = slopes);
      readers_[i].launchItems(shape.rowLength, smallGroup);
    }
  }

  void search() {
    search_.set("shape"_arg = shape, "vertices"_arg = vertices, "values"_arg = values, "edges"_arg = edges);
    // Each pair is visited twice, and ranked in each graph.
    search_.withWork(shape.count, shape.rowLength, 2, featureCount() + math::GraphCount);
    search_.launchGroups(shape.count, math::RunLength / 4);
  }

  void weigh(bool wantsPulls) {
    const Buffer wantedPulls = wantsPulls ? pulls : Buffer();
    weigh_.set("shape"_arg = shape, "vertices"_arg = vertices, "edges"_arg = edges, "slopes"_arg = slopes,
               "pulls"_arg = wantedPulls, "weights"_arg = weights, "pullSums"_arg = pullSums);
    weigh_.withWork(shape.count, shape.neighbours, math::GraphCount, featureCount());
    weigh_.launchItems(shape.count, smallGroup);
    totalWeights_.set("shape"_arg = shape, "weights"_arg = weights, "total"_arg = total_);
    totalWeights_.launchGroups(1, math::MaxWideGroup);
    if (!wantsPulls) return;
    sumPulls_.set("shape"_arg = shape, "edges"_arg = edges, "pulls"_arg = pulls, "weights"_arg = weights,
                  "total"_arg = total_, "pullSums"_arg = pullSums);
    sumPulls_.launchItems(static_cast<size_t>(shape.count) * math::pullCount(&shape));
  }

  Buffer geometry_, total_;
  kernels::PlaceVertices place_;
  std::vector<kernels::ReadFeatureImage> readers_;
  kernels::SearchNeighbours search_;
  kernels::WeighVertices weigh_;
  kernels::TotalWeights totalWeights_;
  kernels::SumPulls sumPulls_;
  kernels::FinishVertices finish_;
};

}  // namespace

std::unique_ptr<SetMeasurer> makeDeviceGraphMeasurer(Graphs graphs) {
  return std::make_unique<DeviceGraphs>(std::move(graphs));
}

opencl::Programs graphPrograms(const LevelSetup& setup) {
  opencl::Programs programs{placingProgram(setup), graphProgram()};
  for (const FeatureImage& feature : setup.features) programs.push_back(readingProgram(setup, feature));
  return programs;
}

}  // namespace warpix
