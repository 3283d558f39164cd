#include <array>
#include <atomic>

#include "Common/Frames.h"
#include "Common/Parallel.h"
#include "Common/Specialise.h"
#include "Components/Resamplers/Tile.h"

namespace warpix {
namespace {

using math::float4;

// A piece of a row. Each stage is a short loop over it, so that successive voxels overlap in the core.
struct Run {
  static constexpr int capacity = 128;

  math::int4 first;
  int count;
  std::array<float4, capacity> points;  // shifts, then source indices
  std::array<bool, capacity> nearJump;
  std::array<int, capacity> places;

  float4 indexOf(int i) const { return math::toFloat4(first + math::int4{i}); }
};

template <int dim>
void placeRun(const Tile& tile, Run& run) {
  withFastInstructions([&] {
    const math::ResampleTile plan = tile.plan;
    const float4* nodes = tile.nodes.host<float4>();
    for (int i = 0; i < run.count; ++i) {
      bool nearJump = false;
      run.points[i] = math::chainShift(tile.placed.links.data(), plan.linkCount, nodes, dim, run.indexOf(i),
                                       plan.tolerance, &nearJump);
      run.nearJump[i] = nearJump;
    }
    for (int i = 0; i < run.count; ++i) {
      run.places[i] = math::placeVoxel(&plan, dim, tile.order, run.indexOf(i), run.points[i], run.nearJump[i],
                                       &run.points[i]);
    }
  });
  for (int i = 0; i < run.count; ++i) {
    if (run.places[i] != math::VoxelDoubtful) continue;
    const math::SettledVoxel settled = tile.settle(run.first + math::int4{i});
    run.points[i] = settled.inSource;
    run.places[i] = settled.isInside;
  }
}

template <int dim>
int writeRun(const Tile& tile, const Run& run, uint8_t* target) {
  int clipped = 0;
  withConstant<0, 5>(tile.order, [&](auto order) {
    withFastInstructions([&] {
      const math::ResampleTile plan = tile.plan;
      const float* source = tile.source.host<float>();
      const int64_t start = math::offsetOf(&plan.target, dim, run.first);
      uint8_t* const pixels = target;
      int count = 0;
      for (int i = 0; i < run.count; ++i) {
        count += math::writeVoxel(&plan, source, pixels, dim, order, start + i,
                                  run.places[i] == math::VoxelInside, run.points[i]);
      }
      clipped = count;
    });
  });
  return clipped;
}

}  // namespace

int64_t resampleNatively(Tile tile, const Image& result) {
  tile.plan.target = layoutOf(result.geometry().size, tile.region);
  const math::int4 size = tile.plan.target.size;
  std::atomic<int64_t> clipped = 0;
  parallelFor(int64_t{size[1]} * size[2], 1 + 4096 / size[0], [&](int64_t begin, int64_t end) {
    withDimension(tile.dimension, [&](auto dim) {
      Run run;
      int64_t own = 0;
      for (int64_t row = begin; row < end; ++row) {
        for (run.first = math::voxelAt(size, row * size[0]); run.first[0] < size[0];
             run.first += math::int4{Run::capacity}) {
          run.count = std::min(Run::capacity, size[0] - run.first[0]);
          placeRun<dim>(tile, run);
          own += writeRun<dim>(tile, run, result.values<uint8_t>().data());
        }
      }
      clipped += own;
    });
  });
  return clipped;
}

}  // namespace warpix
