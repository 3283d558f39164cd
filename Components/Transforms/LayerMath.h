#pragma once

// The layers of a transform of a series, while it is being optimised. See Layers.h.

#include "Components/Transforms/FormMath.h"

WX_BEGIN_MATH

// The layers that make one frame's transform.
typedef struct {
  float4 weights;
  int4 layers;
  int count, padding[3];
} LayerTaps;

WX_END_MATH
