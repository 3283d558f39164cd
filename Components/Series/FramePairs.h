#pragma once

// Frames as ordinary pairs of images, for the presets' robust start and deformable stages.

#include "Components/Pairs/RegisterPair.h"
#include "Components/Registrations/Presets.h"
#include "Components/Series/ComparedFrame.h"

namespace warpix {

struct FramePairs {
  std::optional<std::string> device{};
  int jobsAtOnce = 1;
  std::optional<Source> mask{};  // of each fixed image

  // May throw Error.
  PairResult run(const Source& fixed, const Source& moving, std::vector<ParameterMap> stages, Log& log) const;

  // Calls job(number, log) for each, side by side. A job's log is silent, and ends it if this one throws.
  void forEach(size_t count, const std::function<void(size_t, Log&)>& job, Log& log) const;
};

std::vector<ParameterMap> stagesOfPreset(const std::string& name, const Geometry& fixed,
                                         const Geometry& moving, std::span<const Override> overrides = {});

// In floats, and NaN where the frame does not reach.
Image resampledFrame(const ComparedFrame& frame, const TransformChain& chain, const Geometry& grid);

}  // namespace warpix
