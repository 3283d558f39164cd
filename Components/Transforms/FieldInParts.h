#pragma once

#include <memory>
#include <mutex>

#include "Common/Image/Bounds.h"
#include "Common/Image/Source.h"
#include "Components/Transforms/TransformBase.h"

namespace warpix {

// A DeformationFieldTransform if the field is small, and else a FieldInParts. It has one channel per axis.
std::shared_ptr<const TransformBase> fieldTransformOf(std::string fileName, const Source& field, int order);

// How many nodes of a field may be in memory at once, under WARPIX_HOST_MEMORY.
int64_t mostLoadedNodes();

// The map of a DeformationFieldTransform, from a field that stays in its source. It has no grid(), so back
// ends and inverses take it through ChainParts.h.
class FieldInParts final : public TransformBase {
 public:
  FieldInParts(std::string fileName, Source field, int order);

  Vector map(const Vector& point) const override;
  Matrix spatialJacobian(const Vector& point) const override;
  std::vector<double> parameters() const override { return {}; }
  void writeKeys(ParameterMap& keys) const override;

  const Source& source() const { return field_; }
  const Geometry& geometry() const { return field_.info().geometry; }
  int order() const { return order_; }

  // These nodes in memory. Between them it gives the same bits.
  std::shared_ptr<const TransformBase> part(const Region& nodes) const;
  // Of all its displacements. The first call reads the field.
  Bounds range() const;

 private:
  struct Slot {
    std::mutex mutex;
    Index start{};
    std::shared_ptr<const TransformBase> tile;
  };

  std::shared_ptr<const TransformBase> tileAt(const Vector& point) const;  // null outside the field

  std::string fileName_;
  Source field_;
  int order_;
  AffineMap toIndex_;
  int64_t tileCells_;                // along each axis
  mutable std::vector<Slot> slots_;  // a tile has one place here, and replaces the last one that had it
  std::shared_ptr<const TransformBase> corner_;  // read at once, which opens a file
  mutable std::mutex rangeMutex_;
  mutable std::optional<Bounds> range_;
};

inline const FieldInParts* inParts(const TransformBase& transform) {
  return dynamic_cast<const FieldInParts*>(&transform);
}

// Of the displacements at these nodes.
Bounds rangeOf(const DisplacementGrid& grid, const Region& nodes);

}  // namespace warpix
