#include "Components/Starts/Descriptors.h"

#include "Common/Compute/GridRows.h"
#include "Components/Features/Cells.h"
#include "Components/Features/Distances.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

using math::int4;

// `length` along the image's axes, and 1 along any other.
int4 cube(int length, int dimension) { return int4{length, length, dimension > 2 ? length : 1, 1}; }

class Describer {
 public:
  Describer(Backend& backend, const Miniature& image)
      : backend_(backend), dimension_(image.grid.dimension), layout_(layoutOf(image.grid.size)) {
    std::vector<math::float4> gradients = image.gradients();
    for (math::float4& gradient : gradients) gradient[3] = structureOf(gradient);
    gradients_ = backend.upload(gradients);
  }

  // Each map lays a box of cells over the image. Gives the descriptor of each block in each box, for which
  // a box must be one block, or the only box.
  Rows describe(std::span<const AffineMap> maps, int4 cellsPerBox) const {
    const int4 cell = cube(cellLength, dimension_), block = cube(cellsPerSide, dimension_);
    const int4 stack{1, 1, static_cast<int>(maps.size()), 1}, cellCounts = cellsPerBox * stack;
    const math::Boxes cells{cellCounts * cell, int4{}, cell, cell, cellCounts};
    const int64_t points = math::volumeOf(cells.whole);
    const Buffer bins = backend_.allocate(points * sizeof(int)),
                 weights = backend_.allocate(points * sizeof(float));
    orient({layout_, cellsPerBox * cell}, maps, bins, weights);
    const Rows histograms = allocateRows(math::volumeOf(cellCounts), math::OrientationBins);
    computeHistograms(backend_, bins, weights, cells, histograms);

    const int4 step = maps.size() > 1 ? block : int4{1, 1, 1, 1};
    const math::Boxes blocks{cellCounts, int4{}, block, step, (cellCounts - block) / step + 1};
    const Rows descriptors =
        allocateRows(math::volumeOf(blocks.counts), math::volumeOf(block) * math::OrientationBins);
    const float faintest = static_cast<float>(math::volumeOf(cell)) / 10;
    computeBlocks(backend_, histograms, blocks, faintest, descriptors.values);
    return descriptors;
  }

 private:
  Rows allocateRows(int64_t count, int64_t length) const {
    return {backend_.allocate(count * length * sizeof(float)), count, length};
  }

  void orient(const math::OrientedBoxes& boxes, std::span<const AffineMap> maps, const Buffer& bins,
              const Buffer& weights) const {
    const Buffer stored = uploadMaps(backend_, maps);
    const int4 stacked = boxes.size * int4{1, 1, static_cast<int>(maps.size()), 1};
    if (kernels::OrientBoxes kernel{backend_, startProgram(dimension_)}) {
      const auto points = static_cast<int>(math::volumeOf(stacked));
      kernel.set("boxes"_arg = boxes, "pointCount"_arg = points, "maps"_arg = stored,
                 "gradients"_arg = gradients_, "bins"_arg = bins, "weights"_arg = weights);
      return kernel.launchItems(points);
    }
    forEachGridRow(dimension_, stacked, [&](auto dim, int64_t row, int4 first) {
      const math::IndexMap map = stored.host<math::IndexMap>()[first[2] / boxes.size[2]];
      first[2] %= boxes.size[2];
      forEachInRow(stacked, first,
                   [=, gradients = gradients_.host<math::float4>(), bin = bins.host<int>() + row * stacked[0],
                    weight = weights.host<float>() + row * stacked[0]](int4 point) {
                     math::orientPoint(&boxes, &map, gradients, dim, point, bin + point[0],
                                       weight + point[0]);
                   });
    });
  }

  Backend& backend_;
  int dimension_;
  math::Layout layout_;
  Buffer gradients_;
};

}  // namespace

std::vector<Vector> nearestPlaces(Backend& backend, const MiniaturePair& pair, std::span<const Vector> places,
                                  std::span<const Matrix> rotations) {
  const int dimension = pair.dimension();
  const int4 cell = cube(cellLength, dimension), block = cube(cellsPerSide, dimension);
  const Vector toMiddle = toVector(math::toFloat4(cell * block - 1)) / 2;

  // Blocks may reach a cell beyond the image.
  const int4 size = toInt4(pair.second.grid.size), spare = cube(2, dimension) - 1;
  int4 cells = (size + cell - 1) / cell + 2 * spare;
  cells = cells > block ? cells : block;
  const Vector corner = toVector(math::toFloat4((size - cells * cell) / 2));
  const Rows known = Describer(backend, pair.second).describe({{AffineMap::shift(corner)}}, cells);

  std::vector<AffineMap> maps;
  for (const Matrix& rotation : rotations) {
    for (const Vector& place : places)
      maps.push_back({rotation.transpose(), place - rotation.transpose() * toMiddle});
  }
  const Describer describer(backend, pair.first);
  // A batch's points stay in a processor's cache, or keep a GPU busy.
  const size_t batch = backend.queue() != nullptr ? 4096 : 512;
  const BestOfRows nearest{backend.allocate(batch * sizeof(float)), backend.allocate(batch * sizeof(int))};
  std::vector<Vector> found;
  for (size_t first = 0; first < maps.size(); first += batch) {
    const Rows sought =
        describer.describe(std::span(maps).subspan(first, std::min(batch, maps.size() - first)), block);
    findNearest(backend, sought, known, Distance::DotProduct, nearest);
    for (const int number : backend.download<int>(nearest.indices, sought.count))
      found.emplace_back(corner + toMiddle +
                         toVector(math::toFloat4(math::voxelAt(cells - block + 1, number) * cell)));
  }
  return found;
}

}  // namespace warpix
