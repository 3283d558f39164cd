#pragma once

// A result image whose tiles workers compute, from their own copy of the job's first moving image.

#include "Components/Blocks/Workers.h"
#include "Components/Resamplers/WarpParts.h"

namespace warpix {

// As streamWarp(). The warp's source is that image, perhaps placed elsewhere or with its labels in another
// type.
void streamWarpOn(Workers& workers, const Warp& warp, const Output& output, const Index& tileShape,
                  const PartSink& take, Devices& devices, Log& log);

std::string answerTileTask(const Source& moving, std::string_view task, const DeviceRequest& request,
                           Log& log);

}  // namespace warpix
