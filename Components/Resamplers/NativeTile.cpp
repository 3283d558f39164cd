#include <array>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Frames.h"
#include "Components/Resamplers/InverseMath.h"
#include "Components/Resamplers/Tile.h"
#include "Components/Transforms/PackGrid.h"

namespace warpix {
namespace {

using math::float4;

// Voxels of one row. Each stage is a short loop over them, so that successive voxels overlap in the core.
struct Run {
  static constexpr int capacity = 128;

  math::int4 first;
  int count;
  std::array<int, capacity> steps;      // from `first`
  std::array<float4, capacity> points;  // shifts, then source indices
  std::array<bool, capacity> isInDoubt;
  std::array<int, capacity> places;

  math::int4 voxel(int i) const { return first + math::int4{steps[i]}; }
  float4 index(int i) const { return math::toFloat4(voxel(i)); }
};

template <int width>
struct VoxelPack {
  pack::Points<width> index, shift;
  pack::Support<width> support;
  pack::Ints<width> isPending, isInDoubt;
};

using Packs = pack::Block<VoxelPack, Run::capacity>;

template <int dim>
void invertRun(const Tile& tile, Run& run) {
  withFastInstructions([&] {
    for (int i = 0; i < run.count; ++i) {
      bool isInDoubt = false;
      run.points[i] = math::inverseStep(&tile.plan, tile.placed.links.data(), tile.nodes.host<float4>(),
                                        tile.folds.host<uint8_t>(), dim, run.index(i), &isInDoubt);
      run.isInDoubt[i] = isInDoubt;
    }
  });
}

template <int dim>
void shiftPacks(const Tile& tile, math::int4 first, Packs& packs) {
  packs.forEach([&](auto width, auto& own, int number) {
    const pack::Ints<width> steps = pack::laneNumbers<width>() + number;
    for (int axis = 0; axis < dim; ++axis)
      own.index[axis] =
          pack::convert<pack::Floats<width>>((axis == 0 ? steps : pack::Ints<width>{}) + first[axis]);
    own.isPending = steps < packs.count();
    own.isInDoubt = pack::Ints<width>{};
    own.shift =
        pack::chainShift<dim>(tile.placed.links.data(), tile.plan.linkCount, tile.nodes.host<float4>(),
                              own.index, tile.plan.tolerance, own.isInDoubt);
  });
}

// Most voxels are far from any border of the source, and need none of placeVoxel()'s care.
template <int dim>
int writeInteriorPacks(const Tile& tile, int order, math::int4 first, Packs& packs, uint8_t* target) {
  const math::ResampleTile& plan = tile.plan;
  packs.forEach([&](auto /*width*/, auto& own, int /*number*/) {
    own.support =
        pack::pixelSupportOf<dim>(plan.source, order, pack::locate<dim>(plan.toSource, own.index, own.shift),
                                  own.isPending & ~own.isInDoubt);
    own.isPending &= ~own.support.isWhole;
  });
  // Copies, because the stores could otherwise be changing any of these.
  const math::Layout layout = plan.source;
  const math::PixelFormat format = plan.format;
  const int64_t start = math::offsetOf(&plan.target, dim, first), channels = plan.channels;
  int clipped = 0;
  for (int channel = 0; channel < channels; ++channel) {
    const float* plane = tile.source.host<float>() + channel * plan.channelStride;
    withConstant<1, pack::highestOrder>(order, [&](auto ownOrder) {
      packs.forEach([=, &clipped](auto width, auto& own, int number) {
        const pack::Floats<width> values =
            pack::interpolateWhole<dim, ownOrder>(plane, layout, own.support).value;
        int count = 0;
        pack::forEachLane<width>(own.support.isWhole, [&](int i) {
          count += math::storePixel(target, (start + number + i) * channels + channel, &format, values[i]);
        });
        clipped += count;
      });
    });
  }
  return clipped;
}

void keepPending(Packs& packs, Run& run) {
  run.count = 0;
  packs.forEach([&](auto width, auto& own, int number) {
    pack::forEachLane<width>(own.isPending, [&](int i) {
      run.steps[run.count] = number + i;
      run.points[run.count] = own.shift.point(i);
      run.isInDoubt[run.count++] = own.isInDoubt[i] != 0;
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
        count += math::writeVoxel(&plan, source, pixels, dim, reading, start + run.steps[i],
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
  std::iota(run.steps.begin(), run.steps.end(), 0);
  if (!tile.reading) {
    writeJacobianRun<dim>(tile, run, result.values<float>().data());
    return 0;
  }
  const int reading = *tile.reading;
  auto* target = reinterpret_cast<uint8_t*>(result.storage().get());
  int clipped = 0;
  if (tile.inverse != nullptr) {
    invertRun<dim>(tile, run);
  } else {
    Packs packs(run.count);
    shiftPacks<dim>(tile, run.first, packs);
    if (reading >= 1 && reading <= pack::highestOrder)
      clipped = writeInteriorPacks<dim>(tile, reading, run.first, packs, target);
    keepPending(packs, run);
  }
  placeRun<dim>(tile, reading, run);
  return clipped + writeRun<dim>(tile, reading, run, target);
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
             run.first[0] += Run::capacity) {
          run.count = std::min(Run::capacity, size[0] - run.first[0]);
          clipped += fillRun<dim>(tile, run, result);
        }
      }
      tile.report->addClipped(clipped);
    });
  });
}

}  // namespace warpix
