#pragma once

#include <filesystem>

#include "Components/Registrations/FittedTransform.h"

namespace warpix {

// Maps a file of points to another. `like` is the grid of the input's indices. Throws Error.
void transformPoints(const FittedTransform& transform, const std::optional<ResultGrid>& like,
                     const std::filesystem::path& input, const std::filesystem::path& output, Log& log);

}  // namespace warpix
