#include "Components/Starts/Descriptors.h"

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

using math::float4;
using math::int4;

constexpr int bins = math::OrientationBins;

// Lines at equal angles: half a hexagon's diagonals and its heights, or an icosahedron's diagonals.
Vector lineOfBin(int dimension, int bin) {
  if (dimension == 2) return {std::cos(0.5235988 * bin), std::sin(0.5235988 * bin), 0, 0};
  return Vector::Unit(bin / 2) * 0.8506508 +
         Vector::Unit((bin / 2 + 1) % 3) * (bin % 2 == 0 ? 0.5257311 : -0.5257311);
}

math::TurnedBlock turnedBlock(const Matrix& rotation, int dimension) {
  math::TurnedBlock block{toMatrix3(rotation.transpose()), {}};
  for (int bin = 0; bin < bins; ++bin)
    block.lines[bin] = toFloat4(rotation.transpose() * lineOfBin(dimension, bin));
  return block;
}

// What blocks read around a voxel.
struct Surroundings {
  std::vector<int4> offsets;
  std::vector<std::vector<uint16_t>> ofBlocks;  // cell by cell, the numbers of their offsets

  Surroundings(std::span<const math::TurnedBlock> blocks, int dimension) : ofBlocks(blocks.size()) {
    std::vector<float4> points;
    const int cellPoints = math::cubed(math::CellLength, dimension);
    for (int cell = 0; cell < math::cubed(math::CellsPerSide, dimension); ++cell) {
      for (int point = 0; point < cellPoints; ++point)
        points.push_back(math::pointOfCell(dimension, cell, point));
    }
    const float4 corner = points.back();
    float4 widest{};
    for (const math::TurnedBlock& block : blocks) {
      const float4* columns = block.rotation.columns;
      widest = math::greater4(widest, math::magnitudes(columns[0]) * corner[0] +
                                          math::magnitudes(columns[1]) * corner[1] +
                                          math::magnitudes(columns[2]) * corner[2]);
    }
    const int4 reach = math::truncated(widest + 0.51F), side = 2 * reach + 1;
    std::vector<uint16_t> numbers(int64_t{side[0]} * side[1] * side[2]);
    for (int64_t at = 0; at < std::ssize(numbers); ++at) {
      const int4 offset = math::voxelAt(side, at) - reach;
      numbers[at] = static_cast<uint16_t>(offsets.size());
      if (toVector(math::toFloat4(offset)).norm() < toVector(corner).norm() + 1) offsets.push_back(offset);
    }
    parallelFor(std::ssize(blocks), 8, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        ofBlocks[i].resize(points.size());
        std::ranges::transform(points, ofBlocks[i].begin(), [&](float4 point) {
          const int4 at = math::offsetOfPoint(&blocks[i], point) + reach;
          return numbers[(at[2] * side[1] + at[1]) * side[0] + at[0]];
        });
      }
    });
  }
};

template <int dim, int width>
void describePack(const pack::Points<width>* gradients, const math::TurnedBlock& block, const uint16_t* point,
                  uint32_t* words) {
  using Floats = pack::Floats<width>;
  using Ints = pack::Ints<width>;
  constexpr int mostElements = math::CellsPerSide * math::CellsPerSide * math::CellsPerSide * bins;
  const int elements = math::cubed(math::CellsPerSide, dim) * bins;
  Floats lines[bins][dim], histograms[mostElements], squares{};
  for (int i = 0; i < bins * dim; ++i) lines[i / dim][i % dim] = block.lines[i / dim][i % dim] - Floats{};
  for (Floats* histogram = histograms; histogram < histograms + elements; histogram += bins) {
    Floats sums[bins]{};
    for (int i = 0; i < math::cubed(math::CellLength, dim); ++i) {
      const pack::Points<width>& gradient = gradients[*point++];
      Ints keys[bins], best{};
      WX_UNROLL
      for (int bin = 0; bin < bins; ++bin) {
        Floats along = gradient[0] * lines[bin][0] + gradient[1] * lines[bin][1];
        if constexpr (dim > 2) along += gradient[2] * lines[bin][2];
        keys[bin] = math::keyOfBin((Ints)along, bin);
        best = keys[bin] > best ? keys[bin] : best;
      }
      WX_UNROLL
      for (int bin = 0; bin < bins; ++bin) sums[bin] += (Floats)((keys[bin] == best) & (Ints)gradient[3]);
    }
    WX_UNROLL
    for (int bin = 0; bin < bins; ++bin) {
      histogram[bin] = sums[bin];
      squares += sums[bin] * sums[bin];
    }
  }

  Floats factor{};
  for (int i = 0; i < width; ++i) factor[i] = math::descriptorFactor(dim, squares[i]);
  for (int first = 0; first < elements; first += 4, words += math::PanelWidth) {
    Ints word{};
    WX_UNROLL
    for (int i = 0; i < 4; ++i)
      word |= pack::convert<Ints>(math::descriptorByte(histograms[first + i], factor)) << 8 * i;
    pack::store(words, word);
  }
}

// A pack has a voxel in each lane. A block reads the same offsets around every voxel, so their gradients are
// sorted into lanes once, for many blocks.
void describeNatively(const Miniature& image, std::span<const int4> voxels,
                      std::span<const math::TurnedBlock> blocks, const Descriptors& result) {
  const math::Layout layout = layoutOf(image.grid.size);
  const std::vector<float4> gradients = image.gradients();
  const Surroundings read(blocks, image.grid.dimension);
  const int64_t shares = ceilDiv(std::ssize(blocks), 80);
  parallelFor(std::ssize(voxels) / math::PanelWidth * shares, 1, [&](int64_t begin, int64_t end) {
    const auto memory = allocateHost(read.offsets.size() * sizeof(pack::Points<pack::widest>));
    const auto describeShare = [&](auto dim, auto width, int64_t first, int64_t share) {
      auto* around = reinterpret_cast<pack::Points<width>*>(memory.get());
      for (size_t number = 0; number < read.offsets.size(); ++number) {
        around[number] = pack::gather<width>([&](int i) {
          const int4 at = voxels[first + i] + read.offsets[number];
          return math::allLanes((at >= 0) & (at < layout.size), dim)
                     ? gradients[math::offsetOf(&layout, dim, at)]
                     : float4{};
        });
      }
      for (int64_t i = partStart(std::ssize(blocks), shares, share);
           i < partStart(std::ssize(blocks), shares, share + 1); ++i)
        describePack<dim, width>(around, blocks[i], read.ofBlocks[i].data(),
                                 result.firstWordOf(i * std::ssize(voxels) + first));
    };
    withDimension(image.grid.dimension, [&](auto dim) {
      withPacks([&](auto width) {
        for (int64_t task = begin; task < end; ++task) {
          for (int lane = 0; lane < math::PanelWidth; lane += width)
            describeShare(dim, width, task / shares * math::PanelWidth + lane, task % shares);
        }
      });
    });
  });
}

}  // namespace

Descriptors describe(Backend& backend, const Miniature& image, std::vector<int4> voxels,
                     std::span<const Matrix> rotations) {
  const int dimension = image.grid.dimension, cells = math::cubed(math::CellsPerSide, dimension);
  voxels.resize(roundUp(std::ssize(voxels), Descriptors::multiple), int4{voxels.back()});
  std::vector<math::TurnedBlock> blocks(rotations.size());
  std::ranges::transform(rotations, blocks.begin(),
                         [&](const Matrix& own) { return turnedBlock(own, dimension); });
  Descriptors result{{}, std::ssize(voxels) * std::ssize(blocks), cells * bins / 4};
  result.memory = backend.allocate(result.bytes());
  if (kernels::DescribePlaces kernel{backend, startProgram(dimension)}) {
    const Buffer gradients = backend.upload(image.gradients()), storedVoxels = backend.upload(voxels),
                 storedBlocks = backend.upload(blocks);
    kernel.set("miniature"_arg = layoutOf(image.grid.size), "gradients"_arg = gradients,
               "voxels"_arg = storedVoxels, "voxelCount"_arg = static_cast<int>(voxels.size()),
               "blocks"_arg = storedBlocks, "words"_arg = result.memory);
    kernel.withWork(result.count, cells, math::cubed(math::CellLength, dimension), bins)
        .launchGroups(result.count, cells);
  } else {
    describeNatively(image, voxels, blocks, result);
  }
  return result;
}

}  // namespace warpix
