#pragma once

// Slices for the page, few and small enough for any image. Page/viewer.js decodes them.

#include "Jobs/Report/Findings.h"

namespace warpix {

// Parallel slices of the fixed image, turned as a radiologist would see them.
struct PlanePictures {
  // Each is the number of a layer. In order: the reference and the moving image before, the same after, the
  // Jacobian, and the lattice of the deformed grid. With labels: the fixed ones, and the moving ones before
  // and after.
  using Slice = std::vector<int>;

  std::string name;
  std::string sides;                 // the letters at the left, right, top and bottom; none in 2-D
  std::array<int64_t, 2> pixels{};   // across and down
  std::array<double, 2> extent{};    // the same in the world
  std::array<int64_t, 2> lattice{};  // its nodes reach from the first pixel's centre to the last's
  std::vector<int64_t> indices;      // of the slices, in the fixed image
  int64_t anchor = 0;                // the place among those of the fold, or of the middle
  std::vector<Slice> slices;         // frame by frame
};

// A grey's code stands for the value zero + step * code. The codes reach far beyond the window.
struct GreyScale {
  GreyRange window;  // that the page starts with
  double zero = 0, step = 1;
};

struct Pictures {
  GreyScale fixedGreys, movingGreys;
  std::vector<PlanePictures> planes;
  std::vector<int64_t> frames;
  int64_t anchorFrame = 0;
  double lineSpacing = 0;   // of the deformed grid
  double largestRatio = 0;  // at the end of the Jacobian's scale
  // Codes of 16 bits. Each is stored as its difference from the one before, with the sign in the lowest bit:
  // all low bytes, then all high ones, deflated, in Base64.
  //   A grey is 0 outside its image.
  //   A Jacobian is 0 at a fold, 1 outside the mask, and else 128 + 64 log(determinant) / log(largestRatio).
  //   A lattice has two coordinates in the moving image, as 2^15 + 64 for each line.
  //   A label is 0 unless it has scores, and else counts those from 1, over and over up to 65535.
  std::vector<std::string> layers;
};

// The slices pass through the deepest fold, or else through the middle.
Pictures drawPictures(const RegisteredPair& pair, const Figures& figures);

}  // namespace warpix
