#pragma once

#include <Eigen/Core>

#include "Components/Series/Sequences.h"

namespace warpix {

// The part of each frame's values that changes smoothly along the stack: a line through those of its
// neighbours. Their number is that which best predicts a frame from the others.
std::vector<Eigen::VectorXf> trendOf(const FrameNumbers& frames, std::span<const Eigen::VectorXf> values);

}  // namespace warpix
