#pragma once

// The core's second call: a transform applied to values. It sees no path and prints nothing. All throw Error.

#include "Components/Registrations/FittedTransform.h"
#include "warpix/ApplyOptions.h"

namespace warpix {

// One image to be made of a transform.
struct WarpPlan {
  ResultGrid grid;
  WarpSettings settings;
  std::string name{};              // for messages
  std::optional<Source> source{};  // as the transform places it
  bool keepsLabels = false;        // by a vote or by copying
  const ImageStores* images = nullptr;

  Warp warp(const TransformChain& chain) const {
    return {chain, grid.placed, settings, source ? &*source : nullptr, images};
  }
};

// From the headers alone. fitToPixels() completes it.
WarpPlan planImage(const FittedTransform& transform, const Source& image, const ApplyOptions& options,
                   Log& log);
// The Jacobian of an inverse takes withInverseInChain().
WarpPlan planField(const FittedTransform& transform, Product product, const ApplyOptions& options);

// Adds the transform's keys, and the size of the work.
DeviceRequest completed(DeviceRequest request, const FittedTransform& transform, int64_t resultVoxels);

Image applyTransform(const FittedTransform& transform, const Source& image, const ApplyOptions& options,
                     Log& log);
Image applyTransform(const FittedTransform& transform, const WarpPlan& plan, const ApplyOptions& options,
                     Log& log);
Image fieldOf(const FittedTransform& transform, Product product, const ApplyOptions& options, Log& log);
// A point without an inverse becomes NaN.
std::vector<Vector> applyTransform(const FittedTransform& transform, std::vector<Vector> points, Log& log);

// For an inverse as a field: the grid of its results, or else one that covers where the other image lands.
ResultGrid gridToSampleOn(const FittedTransform& transform, const std::optional<Geometry>& like);

// As a chain that files and the back ends can hold: a matrix where there is one. Else an inverse, or a chain
// up to its last nested link, becomes a field on the grid of its results, which its linear part follows.
FittedTransform forwardFormOf(const FittedTransform& transform, Log& log, const ApplyOptions& options = {});

}  // namespace warpix
