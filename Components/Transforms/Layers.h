#pragma once

#include <vector>

#include "warpix/Geometry.h"

namespace warpix {

struct DisplacementGrid;

// A transform of a series has its parameters in equal layers along time. Each layer is a transform of one
// dimension less, and a frame gets a weighted sum of up to four.
struct Layers {
  enum class Kind {
    Spline,  // a B-spline in time, and nothing outside its valid region
    Cyclic,  // the same, but periodic
    Field,   // the same, but with the edge repeated for half a layer
    Stack,   // the nearest layer
  };

  Kind kind = Kind::Spline;
  int order = 0;
  int64_t count = 0;  // 0: the transform has no layers
  double origin = 0, spacing = 1;

  // Those of a B-spline's grid.
  static Layers of(const Geometry& grid, int order, bool isCyclic);

  struct Tap {
    int64_t layer;
    double weight;
  };
  // None of the weights is zero.
  std::vector<Tap> tapsAt(double time) const;
};

// The grid of one frame, without the components along time.
DisplacementGrid sliceOf(const DisplacementGrid& grid, const Layers& layers, double time);

}  // namespace warpix
