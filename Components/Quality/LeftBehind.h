#pragma once

#include "Components/Quality/Thumbnails.h"

namespace warpix {

// Tiles that differ far more than the rest, though each image has the other's nearby. That tells a part
// which has moved from one that is new, such as a lesion. It takes images of one contrast, or its reverse.
struct LeftBehind {
  double share = 0;               // of the tiles with structure
  Vector place = Vector::Zero();  // of the plainest one, in the world
};

LeftBehind leftBehindIn(const Thumbnails& images);

}  // namespace warpix
