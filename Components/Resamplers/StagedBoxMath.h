#pragma once

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

// Groups are 16 wide, and this pitch puts two neighbouring rows into different banks of local memory.
enum { StagedRowPitch = 48 };

// What a group reads of the source.
typedef struct {
  float4 start;  // from the position of its first voxel
  int4 size;
} StagedBox;

WX_END_MATH
