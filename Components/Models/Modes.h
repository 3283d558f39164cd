#pragma once

#include <cstring>

#include "Common/Image/Regions.h"
#include "Components/Models/TransformModel.h"
#include "Components/Transforms/ModeMath.h"

namespace warpix {

// A basis of ModeMath.h. Its parameters count from the start of the stage.
struct Modes {
  std::vector<math::float4> table;  // with the amplitudes of that start
  // Of a spline, row by row: the change of the amplitudes for each of the targets. Else the amplitudes are
  // weights.
  std::vector<float> response{};
  int block = 1;            // rows for each amplitude, and columns for each target
  bool normalises = false;  // divides the weights by their sum

  explicit Modes(const math::ModeShape& shape)
      : table(math::FirstAmplitude + math::amplitudeCountOf(&shape)) {
    put(0, shape);
  }

  math::ModeShape shape() const { return math::modeShapeIn(table.data()); }
  Parameters rest() const {
    const math::ModeShape own = shape();
    const auto first = table.begin() + math::FirstAmplitude;
    return {first, first + math::amplitudeCountOf(&own)};
  }

  void put(size_t at, const auto& item) { std::memcpy(&table[at], &item, sizeof item); }

  // Returns where they begin.
  template <class Item>
  int append(const std::vector<Item>& items) {
    constexpr size_t entryBytes = sizeof(math::float4), length = sizeof(Item) / entryBytes;
    const size_t first = table.size();
    table.resize(first + items.size() * length);
    for (size_t i = 0; i < items.size(); ++i) put(first + i * length, items[i]);
    return static_cast<int>(first);
  }
};

// Where the stage's transform is evaluated for a lattice of points over the fixed images, edges included.
inline std::vector<Vector> argumentsOver(const StageInputs& inputs) {
  constexpr int steps = 8;
  std::vector<Vector> points;
  for (const Geometry& grid : inputs.fixedGrids()) {
    const Region lattice{{}, {steps + 1, steps + 1, grid.dimension > 2 ? steps + 1 : 1, 1, 1}};
    const Vector step = (toVector(grid.size) - Vector::Ones()) / steps;
    const AffineMap toWorld = indexToWorld(grid);
    for (int64_t at = 0; at < lattice.voxelCount(); ++at)
      points.push_back(inputs.argumentAt(toWorld(toVector(voxelOf(lattice, at)).cwiseProduct(step))));
  }
  return points;
}

}  // namespace warpix
