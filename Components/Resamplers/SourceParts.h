#pragma once

#include <atomic>

#include "Common/Compute/Volume.h"
#include "Components/Resamplers/ResampleMath.h"
#include "Components/Resamplers/ResampleProgram.h"

namespace warpix {

// Puts parts of a warp's source on a back end, in the form that its reading needs: spline coefficients
// in float, or the pixels as they are where values must stay exact.
class SourceParts {
 public:
  SourceParts(Backend& backend, const Warp& warp);

  int reading() const { return reading_; }
  const Geometry& frameGeometry() const { return frameGeometry_; }

  // What the kernels write. It is converted on the host if the result has another type.
  PixelType workingType() const { return workingType_; }
  math::PixelFormat format() const;
  // Whether the format's defaultBits has a value for each channel.
  bool packsDefaults() const { return !settings_.defaultColour.empty() && bytesOf(workingType_) <= 2; }

  // How many voxels around a position are read, and how many more a part needs for its prefilter to settle.
  double support() const { return copies() ? 1 : (reading_ + 1) / 2.0; }
  int64_t halo() const { return halo_; }

  struct Footprint {
    size_t stored;     // on the back end
    size_t preparing;  // on the back end, at most, while the part is made
    size_t onHost;     // besides that
  };
  Footprint footprintOf(const Region& part) const;

  // `frame` holds the indices on the source's trailing axes.
  Image read(const Region& part, const Index& frame);  // from any thread
  Buffer load(Image planes) const;                     // from what read() gave
  // Whether a part had NaN or infinite voxels. They are filled in, as a prefilter would spread them far.
  bool hasFilledGaps() const { return hasFilledGaps_; }
  // The whole source, from pixels that are on the back end and stay as they are.
  bool takesDevicePixels() const;
  Buffer prepare(const Buffer& pixels) const;

 private:
  const Volume* heldCopyOf(const Image& planes) const;
  bool copies() const { return copiesValues(reading_); }

  Backend& backend_;
  const Source& source_;
  const ImageStores* images_;
  Geometry frameGeometry_;
  int reading_;
  const WarpSettings& settings_;
  PixelType workingType_;
  int64_t halo_ = 0;
  std::atomic<bool> hasFilledGaps_ = false;
};

}  // namespace warpix
