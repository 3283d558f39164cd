#pragma once

// The public image, with what code that works on any pixel type needs.

#include "Common/Base/HostMemory.h"
#include "Common/Image/PixelType.h"
#include "warpix/Image.h"
