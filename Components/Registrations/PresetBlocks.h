#pragma once

// Fits a preset to images that are too large to hold: its stages get overviews, and blocks go on from there.

#include "Components/Registrations/Presets.h"

namespace warpix {

// The voxel size of the overviews, if these images need any.
std::optional<double> overviewSizeOf(const PresetSubject& subject);

// Both set the keys of the levels between the overview and the finest voxels, if there are any.
void fitFieldBlocks(ParameterMap& stage, const PresetSubject& subject, double overviewSize,
                    std::optional<double> finestAsked);
void fitSplineBlocks(ParameterMap& stage, const PresetSubject& subject, double overviewSize,
                     std::optional<double> finestAsked);

}  // namespace warpix
