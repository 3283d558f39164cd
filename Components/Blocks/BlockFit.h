#pragma once

#include "Components/Blocks/BlockTask.h"

namespace warpix {

// Reads a block's part of the inputs, and goes on there with the stage's last level.
BlockAnswer fitBlock(const Inputs& inputs, const BlockTask& task, Devices& devices);

}  // namespace warpix
