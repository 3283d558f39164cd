// The loops of MissingStructurePenalty. Each vertex gathers from the cells around it, so none adds to
// another.

#include "Common/Base/Parallel.h"
#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/Meshes/MeshMeasurer.h"

namespace warpix {
namespace {

class VolumeMeasurer final : public MeshMeasurer {
 public:
  VolumeMeasurer(const MeshSet& set, const TermInputs& inputs)
      : MeshMeasurer(inputs),
        centroids_(backend_.allocate(set.meshes.size() * sizeof(math::float4))),
        partials_(backend_.allocate(math::MaxPartialSums * sizeof(math::PartialSum))),
        findCentroids_(backend_, program(setup_)),
        measure_(backend_, program(setup_)) {
    std::vector<math::Fan> fans;
    std::vector<math::OtherCorners> cells;
    for (const Mesh& mesh : set.meshes) {
      addFans(mesh, fans, cells);
      std::vector<Vector> positions = startsOf(mesh, inputs);
      const Vector origin = positions.front();
      for (Vector& position : positions) position -= origin;
      addVertices(mesh, positions, inputs);
      starts_.push_back(count());
    }
    fans_ = backend_.upload(fans);
    cells_ = backend_.upload(cells);
    meshStarts_ = backend_.upload(starts_);
  }

  Measured measure(const math::SampleSet& /*set*/, Term::Wanted /*wanted*/) override {
    moveVertices();
    const auto parts =
        static_cast<int>(std::min<int64_t>(ceilDiv(count(), math::MaxGroup), math::MaxPartialSums));
    measure_ ? enqueue(parts) : measureNatively(parts);
    return {samples_, partials_, parts};
  }

 private:
  int meshCount() const { return static_cast<int>(starts_.size()) - 1; }

  void addFans(const Mesh& mesh, std::vector<math::Fan>& fans, std::vector<math::OtherCorners>& cells) const {
    const int corners = setup_.dimension, first = count();
    std::vector<std::vector<math::OtherCorners>> around(mesh.points.size());
    for (const std::array<int, 3>& cell : mesh.cells) {
      for (int i = 0; i < corners; ++i)
        around[cell[i]].push_back({first + cell[(i + 1) % corners], first + cell[(i + 2) % corners]});
    }
    for (const std::vector<math::OtherCorners>& own : around) {
      fans.push_back(
          {meshCount(), static_cast<int>(cells.size()), static_cast<int>(cells.size() + own.size())});
      cells.insert(cells.end(), own.begin(), own.end());
    }
  }

  void enqueue(int parts) {
    findCentroids_.set("meshStarts"_arg = meshStarts_, "vertices"_arg = vertices_,
                       "centroids"_arg = centroids_);
    findCentroids_.launchGroups(meshCount());
    measure_.set("count"_arg = count(), "vertices"_arg = vertices_, "fans"_arg = fans_, "cells"_arg = cells_,
                 "centroids"_arg = centroids_, "samples"_arg = samples_, "partials"_arg = partials_);
    measure_.launchGroups(parts);
  }

  void measureNatively(int parts) {
    auto* centroids = centroids_.host<math::float4>();
    for (int mesh = 0; mesh < meshCount(); ++mesh)
      centroids[mesh] = centroidOf(starts_[mesh], starts_[mesh + 1]);
    parallelFor(parts, 4, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        math::PartialSum partial = math::emptyPartial();
        for (int64_t i = partStart(count(), parts, part); i < partStart(count(), parts, part + 1); ++i) {
          const math::Fan fan = fans_.host<math::Fan>()[i];
          math::pushByVolume(vertices_.host<math::MeshVertex>(), fan, cells_.host<math::OtherCorners>(),
                             centroids[fan.mesh], setup_.dimension, setup_.basisOrder, static_cast<int>(i),
                             samples_.host<math::Sample>(), &partial);
        }
        partials_.host<math::PartialSum>()[part] = partial;
      }
    });
  }

  std::vector<int> starts_{0};  // the first vertex of each mesh, and the end
  Buffer meshStarts_, fans_, cells_, centroids_, partials_;
  kernels::FindCentroids findCentroids_;
  kernels::MeasureVolumes measure_;
};

}  // namespace

std::shared_ptr<MeshMeasurer> makeVolumeMeasurer(const MeshSet& set, const TermInputs& inputs) {
  return std::make_shared<VolumeMeasurer>(set, inputs);
}

}  // namespace warpix
