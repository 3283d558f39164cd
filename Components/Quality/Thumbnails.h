#pragma once

#include <functional>

#include "Components/Models/StageInputs.h"

namespace warpix {

// The overlap of two registered images, on one small grid along the fixed image's axes. They hold floats, and
// NaN where an image does not reach.
struct Thumbnails {
  Image fixed;
  Image warped;  // the moving image under the transform
  // The same without the transform's fine detail, with which any two images can be made to look alike.
  Image roughlyWarped;
  std::vector<uint8_t> isInMasks;           // empty without masks
  std::function<Image()> linearlyWarped{};  // only at the first size
  double strain = 0;                        // how far the transform is from keeping all shapes

  Thumbnails blurred() const;  // by about 0.7 cells; NaN spreads
  Thumbnails halved() const;   // blurred first
};

Image slightlyBlurred(const Image& floats);  // as by Thumbnails::blurred()

// For 2 or 3 axes. Nothing if the images hardly overlap.
std::optional<Thumbnails> thumbnailsOf(const StageInputs& inputs, const TransformChain& chain);

}  // namespace warpix
