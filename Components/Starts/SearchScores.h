#pragma once

namespace warpix {

// The best of many wrong poses can score nearly this much.
constexpr double doubtfulScore = 0.05;

// What a search for a start has seen. Both are 0 without one.
struct SearchScores {
  double pose = 0;
  double mirrorLead = 0;  // the score of an image's mirror image, over that of the pose
};

}  // namespace warpix
