#include <array>

#include "Common/Frames.h"
#include "Common/Parallel.h"
#include "Common/Specialise.h"
#include "Components/Resamplers/InverseMath.h"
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
  std::array<bool, capacity> isInDoubt;
  std::array<int, capacity> places;

  math::int4 voxel(int i) const { return first + math::int4{i}; }
  float4 index(int i) const { return math::toFloat4(voxel(i)); }
};

template <int dim>
void shiftRun(const Tile& tile, Run& run) {
  withConstant<0, 1>(tile.inverse != nullptr ? 1 : 0, [&](auto inverts) {
    withFastInstructions([&] {
      const math::ChainLink* links = tile.placed.links.data();
      const float4* nodes = tile.nodes.host<float4>();
      for (int i = 0; i < run.count; ++i) {
        bool isInDoubt = false;
        if constexpr (decltype(inverts)::value != 0) {
          run.points[i] = math::inverseStep(&tile.plan, links, nodes, tile.folds.host<uint8_t>(), dim,
                                            run.index(i), &isInDoubt);
        } else {
          run.points[i] = math::chainShift(links, tile.plan.linkCount, nodes, dim, run.index(i),
                                           tile.plan.tolerance, &isInDoubt);
        }
        run.isInDoubt[i] = isInDoubt;
      }
    });
  });
}

template <int dim>
void placeRun(const Tile& tile, int reading, Run& run) {
  withFastInstructions([&] {
    for (int i = 0; i < run.count; ++i) {
      run.places[i] = math::placeVoxel(&tile.plan, dim, reading, run.index(i), run.points[i],
                                       run.isInDoubt[i], &run.points[i]);
    }
  });
  for (int i = 0; i < run.count; ++i) {
    if (run.places[i] != math::VoxelDoubtful) continue;
    const math::SettledVoxel settled = tile.settle(run.voxel(i));
    run.points[i] = settled.inSource;
    run.places[i] = settled.isInside;
  }
}

template <int dim>
int writeRun(const Tile& tile, int anyReading, const Run& run, uint8_t* target) {
  int clipped = 0;
  withConstant<0, math::WritesDisplacement>(anyReading, [&](auto reading) {
    withFastInstructions([&] {
      // Copies, because the stores could otherwise be changing any of these.
      const math::ResampleTile plan = tile.plan;
      const uint8_t* const source = tile.source.host<uint8_t>();
      uint8_t* const pixels = target;
      const int64_t start = math::offsetOf(&plan.target, dim, run.first);
      int count = 0;
      for (int i = 0; i < run.count; ++i) {
        count += math::writeVoxel(&plan, source, pixels, dim, reading, start + i,
                                  run.places[i] == math::VoxelInside, run.points[i]);
      }
      clipped = count;
    });
  });
  return clipped;
}

template <int dim>
void writeJacobianRun(const Tile& tile, Run& run, float* target) {
  const math::ResampleTile& plan = tile.plan;
  const auto write = [&](int i, const math::Matrix3& jacobian) {
    math::writeJacobian(target, math::offsetOf(&plan.target, dim, run.voxel(i)), plan.channels, dim,
                        &jacobian);
  };
  withFastInstructions([&] {
    for (int i = 0; i < run.count; ++i) {
      write(i, math::jacobianAt(&plan, tile.placed.links.data(), tile.nodes.host<float4>(), dim, run.index(i),
                                &run.isInDoubt[i]));
    }
  });
  for (int i = 0; i < run.count; ++i) {
    if (run.isInDoubt[i]) write(i, tile.settleJacobian(run.voxel(i)));
  }
}

template <int dim>
int fillRun(const Tile& tile, Run& run, const Image& result) {
  if (!tile.reading) {
    writeJacobianRun<dim>(tile, run, result.values<float>().data());
    return 0;
  }
  shiftRun<dim>(tile, run);
  placeRun<dim>(tile, *tile.reading, run);
  return writeRun<dim>(tile, *tile.reading, run, result.values<uint8_t>().data());
}

}  // namespace

void resampleNatively(Tile tile, const Image& result, const Region& place) {
  tile.plan.target = layoutOf(result.geometry().size, place);
  const math::int4 size = tile.plan.target.size;
  parallelFor(int64_t{size[1]} * size[2], 1 + 4096 / size[0], [&](int64_t begin, int64_t end) {
    withDimension(tile.dimension, [&](auto dim) {
      Run run;
      int64_t clipped = 0;
      for (int64_t row = begin; row < end; ++row) {
        for (run.first = math::voxelAt(size, row * size[0]); run.first[0] < size[0];
             run.first = run.voxel(Run::capacity)) {
          run.count = std::min(Run::capacity, size[0] - run.first[0]);
          clipped += fillRun<dim>(tile, run, result);
        }
      }
      tile.report->addClipped(clipped);
    });
  });
}

}  // namespace warpix
