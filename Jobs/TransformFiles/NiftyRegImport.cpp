#include "Jobs/TransformFiles/NiftyRegImport.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/IO/Placement.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

using Kind = NiftyRegFile::Kind;

// displacementAt(index, point) gives each node's value.
DisplacementGrid gridOf(const Geometry& nodes, int order, DisplacementGrid::Border border,
                        const auto& displacementAt) {
  constexpr int64_t grain = 1 << 12;
  const int dimension = nodes.dimension;
  DisplacementGrid grid{nodes, order, border, std::vector<double>(nodes.voxelCount() * dimension)};
  const AffineMap toWorld = indexToWorld(nodes);
  parallelFor(nodes.voxelCount(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      const Index index = voxelOf(nodes.whole(), node);
      const Vector displacement = displacementAt(index, toWorld(toVector(index)));
      std::copy_n(displacement.data(), dimension, &grid.values[node * dimension]);
    }
  });
  return grid;
}

DisplacementGrid fieldOver(const Geometry& nodes, const auto& map) {
  return gridOf(nodes, 1, DisplacementGrid::Border::Clamp,
                [&](const Index&, const Vector& point) -> Vector { return map(point) - point; });
}

// The outermost nodes' values are repeated.
DisplacementGrid widened(const DisplacementGrid& grid, int margin) {
  const Geometry& nodes = grid.geometry;
  Region wider = nodes.whole();
  for (int axis = 0; axis < nodes.dimension; ++axis) {
    wider.start[axis] = -margin;
    wider.size[axis] += int64_t{2} * margin;
  }
  return gridOf(nodes.cropped(wider), grid.order, grid.border, [&](const Index& index, const Vector&) {
    int64_t node = 0;
    for (int axis = nodes.dimension; axis-- > 0;)
      node = node * nodes.size[axis] + std::clamp<int64_t>(index[axis] - margin, 0, nodes.size[axis] - 1);
    Vector value = Vector::Zero();
    std::copy_n(&grid.values[node * nodes.dimension], nodes.dimension, value.data());
    return value;
  });
}

std::unique_ptr<const GridTransform> transformOf(DisplacementGrid grid) {
  if (grid.border == DisplacementGrid::Border::ValidRegion)
    return std::make_unique<BSplineTransform>("BSplineTransform", std::move(grid));
  const Image field({grid.geometry, PixelType::Float64, grid.geometry.dimension});
  std::ranges::copy(std::exchange(grid.values, {}), field.values<double>().begin());
  return std::make_unique<DeformationFieldTransform>("", field, 1);
}

// Beyond its grid NiftyReg repeats the outermost displacements. Points follow that everywhere. Kernels and
// files know only grids that end, and get one with a margin.
class ExtendedGrid final : public TransformBase {
 public:
  ExtendedGrid(const DisplacementGrid& grid, int margin)
      : wide_(transformOf(widened(grid, margin))),
        toIndex_(worldToIndex(grid.geometry)),
        toWorld_(indexToWorld(grid.geometry)),
        reach_(Vector::Constant(0.5 * grid.order - 0.25)),
        last_(toVector(grid.geometry.size) - Vector::Ones()) {}

  Vector map(const Vector& point) const override {
    const Vector near = nearGrid(point);
    return point + wide_->map(near) - near;
  }
  Matrix spatialJacobian(const Vector& point) const override {
    return wide_->spatialJacobian(nearGrid(point));
  }
  const DisplacementGrid* grid() const override { return wide_->grid(); }
  std::vector<double> parameters() const override { return wide_->parameters(); }
  void writeKeys(ParameterMap& keys) const override { wide_->writeKeys(keys); }

 private:
  Vector nearGrid(const Vector& point) const {
    return toWorld_(toIndex_(point).cwiseMax(-reach_).cwiseMin(last_ + reach_));
  }

  std::unique_ptr<const GridTransform> wide_;
  AffineMap toIndex_, toWorld_;
  Vector reach_, last_;  // in nodes; further out the displacement changes no more
};

// The least that sliding needs.
ExtendedGrid sliding(const DisplacementGrid& grid) { return {grid, grid.order}; }

// NiftyReg follows a grid's flow on the fixed image's voxels, which its file does not record. By default five
// of them lie between two nodes.
Geometry voxelsUnder(Geometry nodes, const AffineMap& toFixed) {
  constexpr double mostVoxels = 1 << 23, mostSteps = 5;
  const double affordable =
      std::pow(mostVoxels / static_cast<double>(nodes.voxelCount()), 1.0 / nodes.dimension);
  const auto steps = static_cast<int64_t>(std::clamp(affordable, 1.0, mostSteps));
  const AffineMap toWorld = toFixed.after(indexToWorld(nodes));
  for (int axis = 0; axis < nodes.dimension; ++axis) {
    PerAxis step{};
    for (int row = 0; row < nodes.dimension; ++row)
      step[row] = toWorld.linear(row, axis) / static_cast<double>(steps);
    setStep(nodes, axis, step);
    nodes.size[axis] = (nodes.size[axis] - 1) * steps + 1;
    nodes.origin[axis] = toWorld.offset[axis];
  }
  return nodes;
}

// NiftyReg's own choice: at least six, and a first step of under half a millimetre.
int squaringsFor(const DisplacementGrid& velocities) {
  constexpr int fewest = 6, most = 30;
  const double longestPart = velocities.geometry.dimension == 3 ? 0.28 : 0.35;
  double fastest = 0;
  for (const double value : velocities.values) fastest = std::max(fastest, std::abs(value));
  int count = fewest;
  while (count < most && std::ldexp(fastest, -count) >= longestPart) ++count;
  return count;
}

// By scaling and squaring. What the first matrix moves is taken off before, and added after.
DisplacementGrid flowOf(const DisplacementGrid& stored, const NiftyRegFile& file) {
  const AffineMap before = file.before.value_or(AffineMap{}), after = file.after.value_or(AffineMap{});
  const bool isDense = file.kind == Kind::Field;
  const Geometry voxels = isDense ? stored.geometry : voxelsUnder(stored.geometry, before.inverse());
  DisplacementGrid flow = fieldOver(voxels, [&, velocity = sliding(stored)](const Vector& point) -> Vector {
    return point + velocity.map(isDense ? point : before(point)) - before(point);
  });
  const int count = *file.squarings != 0 ? std::abs(*file.squarings) : squaringsFor(flow);
  const double share = std::ldexp(*file.squarings < 0 ? -1 : 1, -count);
  for (double& value : flow.values) value *= share;
  for (int done = 0; done < count; ++done) {
    const ExtendedGrid half = sliding(std::exchange(flow, {}));
    flow = fieldOver(voxels, [&](const Vector& point) { return half.map(half.map(point)); });
  }
  const ExtendedGrid whole = sliding(std::exchange(flow, {}));
  return fieldOver(voxels,
                   [&](const Vector& point) { return after(before(point) + whole.map(point) - point); });
}

}  // namespace

ImportedChain importNiftyReg(NiftyRegFile file) {
  constexpr int margin = 8;
  const int dimension = file.nodes.dimension;
  const bool isDense = file.kind == Kind::Field;
  const DisplacementGrid stored{
      file.nodes, file.kind == Kind::CubicGrid ? 3 : 1,
      isDense ? DisplacementGrid::Border::Clamp : DisplacementGrid::Border::ValidRegion,
      std::move(file.displacements)};
  ImportedChain imported{{}, dimension, isDense ? std::optional(file.nodes) : std::nullopt};
  std::vector<TransformChain::Link>& links = imported.chain.links;
  if (file.squarings) {
    links.push_back({std::make_shared<ExtendedGrid>(flowOf(stored, file), margin)});
    return imported;
  }
  const auto append = [&](const std::optional<AffineMap>& map) {
    if (map)
      links.push_back(
          {std::make_shared<AffineTransform>(dimension, map->linear, map->offset, Vector::Zero())});
  };
  append(file.before);
  links.push_back({std::make_shared<ExtendedGrid>(stored, margin)});
  append(file.after);
  return imported;
}

}  // namespace warpix
