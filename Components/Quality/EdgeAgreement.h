#pragma once

#include "Components/Quality/Thumbnails.h"

namespace warpix {

// How well the edges of the fixed and the roughly warped image line up, whatever their contrast.
struct EdgeAgreement {
  // The share of comparisons in which a tile's edges line up better than after a shift by half a tile. It is
  // 0.5 by chance. Every tile counts alike, so outlines that meet around different insides gain little.
  double wins = 0;
  // The correlation of the edges' orientations, in which strong edges count most. It serves where a small
  // object lies in wide, noisy surroundings.
  double correlation;
  double worstHalf,
      bestHalf;  // the same within the halves along each axis that have their share of the edges
  int64_t tiles = 0;
  // How well the rougher image's edges line up with their own, half a tile away. Near 1, the tiles tell one
  // story.
  double smoothness = 0;
};

// Nothing if too few tiles have an edge.
std::optional<EdgeAgreement> edgeAgreementOf(const Thumbnails& images);

}  // namespace warpix
