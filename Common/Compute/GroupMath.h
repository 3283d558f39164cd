#pragma once

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

// The most work-items in a group, which is the length of a kernel's local arrays.
enum { MaxGroup = 128, MaxWideGroup = 256 };

WX_END_MATH
