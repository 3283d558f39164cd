#pragma once

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// Where a sample finds one of several fixed or moving images. Each has a grid of its own.
typedef struct {
  Layout layout;
  Frame toImage;
  Box buffer;
  Matrix3 derivativeToWorld;
} FeaturePlacement;

WX_END_MATH
