#pragma once

#include "Components/Series/Sequences.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// The last three are passed over: no other frame depends on them.
enum class FrameVerdict { Ok, Folded, Torn, Empty, Unmatched };

inline const char* nameOf(FrameVerdict verdict) {
  return std::array{"ok", "folded", "torn", "empty", "unmatched"}[static_cast<size_t>(verdict)];
}

// A point of the reference goes through the deformation, and then through the pose.
struct FrameResult {
  AffineMap pose{};
  double score = 0;
  FrameVerdict verdict = FrameVerdict::Ok;
  Eigen::VectorXf deformation{};  // the values of a grid that all frames share; empty for none

  bool isSound() const { return verdict < FrameVerdict::Torn; }
};

inline FrameNumbers soundAmong(std::span<const FrameResult> results) {
  return numbersWhere(results.size(), [&](size_t i) { return results[i].isSound(); });
}

// Below this share of a usual score, a pose is a guess.
constexpr double shareOfAGuess = 0.2;

}  // namespace warpix
