#pragma once

// What an image's own pixels decide about its result, where nobody has. All may throw Error.

#include "Components/Registrations/ApplyTransform.h"

namespace warpix {

// The image's type, or a wider one if that cannot hold the value for voxels outside.
PixelType typeKeeping(const ImageInfo& image, double outside);

// For elastix's callers, who expect the usual type: another only if that would destroy the image.
PixelType usualTypeOrSafer(PixelType usual, const Source& image, Log& log);

// Makes the plan copy its source's values and never mix them.
void keepLabels(WarpPlan& plan);

// For each channel. A label map has its own rule, however it is interpolated.
std::vector<double> paddingOf(const Source& image, int axes);
// Gives the voxels outside the plan's source that image's background.
void padWithBackground(WarpPlan& plan);

// Completes what planImage() made of the same transform and options.
void fitToPixels(WarpPlan& plan, const FittedTransform& transform, const ApplyOptions& options, Log& log);

}  // namespace warpix
