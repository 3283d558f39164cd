#pragma once

// The stated coordinates of a transform whose file may not record its images. All may throw Error.

#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// The images that the log beside the transform names, if it is still of that transform's run.
PairGrids loggedGridsOf(const StoredTransform& stored);

// `images` are as they were read. Without the moving one, it is taken to have the fixed one's units.
FittedTransform statedBy(const PairGrids& images, const FittedTransform& transform);

// By what it records, else by the given images, else by the logged ones, else by `like`, which is of its
// results' side. Says what it has assumed.
FittedTransform statedFormOf(const StoredTransform& stored, const PairGrids& given,
                             const std::optional<Geometry>& like, Log& log);

}  // namespace warpix
