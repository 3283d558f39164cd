#include "Components/Transforms/FieldInParts.h"

#include <algorithm>

#include "Common/Compute/CappedMemory.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/GridTransforms.h"

namespace warpix {

// A loaded node takes about 50 bytes: as it was read, in double, and packed for a back end.
int64_t mostLoadedNodes() {
  constexpr size_t bytesPerNode = 50, mostNodes = 1 << 22;
  return static_cast<int64_t>(std::min(cappedHostMemory() / 8 / bytesPerNode, mostNodes));
}

std::shared_ptr<const TransformBase> fieldTransformOf(std::string fileName, const Source& field, int order) {
  const Geometry& grid = field.info().geometry;
  if (grid.voxelCount() > mostLoadedNodes())
    return std::make_shared<FieldInParts>(std::move(fileName), field, order);
  return std::make_shared<DeformationFieldTransform>(std::move(fileName), field.read(grid.whole()), order);
}

FieldInParts::FieldInParts(std::string fileName, Source field, int order)
    : fileName_(std::move(fileName)),
      field_(std::move(field)),
      order_(order),
      toIndex_(worldToIndex(geometry())),
      tileCells_(int64_t{128} >> (geometry().dimension + 1)),
      slots_(std::max<int64_t>(mostLoadedNodes() / 512, 64)),
      corner_(part({})) {}

std::shared_ptr<const TransformBase> FieldInParts::part(const Region& nodes) const {
  return std::make_shared<DeformationFieldTransform>(fileName_, field_.read(nodes), order_, geometry(),
                                                     nodes.start);
}

std::shared_ptr<const TransformBase> FieldInParts::tileAt(const Vector& point) const {
  const Vector index = toIndex_(point);
  Region nodes;
  uint64_t hash = 0;
  for (int axis = 0; axis < geometry().dimension; ++axis) {
    const int64_t size = geometry().size[axis];
    if (!(index[axis] >= -0.5 && index[axis] < static_cast<double>(size) - 0.5)) return nullptr;
    nodes.start[axis] = static_cast<int64_t>(index[axis]) / tileCells_ * tileCells_;
    nodes.size[axis] = std::min(tileCells_ + 1, size - nodes.start[axis]);
    hash = (hash + nodes.start[axis]) * 0x9E3779B97F4A7C15;
  }
  Slot& slot = slots_[(hash >> 32) % slots_.size()];
  std::unique_lock lock(slot.mutex);
  if (slot.tile && slot.start == nodes.start) return slot.tile;
  // A thread that waits for a parallel read may take up another task that comes here.
  lock.unlock();
  std::shared_ptr<const TransformBase> tile = part(nodes);
  lock.lock();
  slot.start = nodes.start;
  return slot.tile = std::move(tile);
}

Vector FieldInParts::map(const Vector& point) const {
  const auto tile = tileAt(point);
  return tile ? tile->map(point) : point;
}

Matrix FieldInParts::spatialJacobian(const Vector& point) const {
  const auto tile = tileAt(point);
  return tile ? tile->spatialJacobian(point) : Matrix::Identity();
}

void FieldInParts::writeKeys(ParameterMap& keys) const { corner_->writeKeys(keys); }

Bounds FieldInParts::range() const {
  std::unique_lock lock(rangeMutex_);
  if (range_) return *range_;
  lock.unlock();
  Bounds all;
  forEachSmallPiece(field_.info(), [&](const Region& piece) {
    const Bounds own = rangeOf(*part(piece)->grid(), {{}, piece.size});
    all = {all.low.cwiseMin(own.low), all.high.cwiseMax(own.high)};
  });
  lock.lock();
  return range_.emplace(all);
}

Bounds rangeOf(const DisplacementGrid& grid, const Region& nodes) {
  const int dimension = grid.geometry.dimension;
  const Index& size = grid.geometry.size;
  Bounds range;
  for (int64_t first = 0; first < nodes.voxelCount(); first += nodes.size[0]) {
    const Index at = voxelOf(nodes, first);
    const double* values =
        &grid.values[(at[0] + size[0] * (at[1] + size[1] * (at[2] + size[2] * at[3]))) * dimension];
    for (int64_t node = 0; node < nodes.size[0]; ++node) {
      for (int axis = 0; axis < dimension; ++axis, ++values) {
        range.low[axis] = std::min(range.low[axis], *values);
        range.high[axis] = std::max(range.high[axis], *values);
      }
    }
  }
  range.low.tail(spaceAxes - dimension).setZero();
  range.high.tail(spaceAxes - dimension).setZero();
  return range;
}

}  // namespace warpix
