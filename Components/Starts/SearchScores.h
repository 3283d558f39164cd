#pragma once

namespace warpix {

// The best of many wrong poses can score nearly this much.
constexpr double doubtfulScore = 0.05;
constexpr double convincingScore = 2 * doubtfulScore;

// What a search for a start has seen. All are 0 without one.
struct SearchScores {
  double pose = 0;
  double mirrorLead = 0;  // the score of an image's mirror image, over that of the pose
  double rivalLead = 0;   // the same for the best pose far from it; 0 if the pose is not in doubt
};

}  // namespace warpix
