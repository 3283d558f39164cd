#pragma once

#include "Components/Quality/Thumbnails.h"

namespace warpix {

// How well the edges of the fixed and the roughly warped image line up, whatever their contrast.
struct EdgeAgreement {
  // The share of comparisons in which a tile's edges line up better than after a shift by half a tile. It is
  // 0.5 by chance. Every tile counts alike, so outlines that meet around different insides gain little.
  double wins;
  // The correlation of the edges' orientations, in which strong edges count most. It serves where a small
  // object lies in wide, noisy surroundings.
  double correlation;
};

// Nothing if too few tiles have an edge.
std::optional<EdgeAgreement> edgeAgreementOf(const Thumbnails& images);

}  // namespace warpix
