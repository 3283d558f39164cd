#pragma once

#include "Components/Filters/Planes.h"

namespace warpix {

// A kernel of a convolution, x first. Its centre is at size / 2.
struct Stencil {
  Index size{1, 1, 1, 1, 1};
  std::vector<double> weights;
};

// A true convolution of real planes, with repeated edges. Weights of 0 read nothing, and so spread no NaN.
Planes convolved(Backend& backend, const Planes& planes, const Stencil& stencil);

// Whether the back end is a GPU that takes a mean of this size quicker in one pass than in sweeps.
bool isSmallMean(Backend& backend, const Planes& planes, const Index& size);
// windowMeans() for such a window. MeanMath.h explains `shrink`.
Planes smallMean(Backend& backend, const Planes& planes, const Index& size, float shrink);

}  // namespace warpix
