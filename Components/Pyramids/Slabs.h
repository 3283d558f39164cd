#pragma once

#include <functional>
#include <optional>

#include "Components/Filters/Convolution.h"

namespace warpix {

// Passes a volume of the host through a device in slabs, and gathers the results on `target`, which is that
// device or the host. The filter gives floats on its slab's grid, and reaches no further than the taps.
// Nothing if so few planes fit that they would be mostly margin.
std::optional<Volume> filteredInSlabs(Backend& device, Backend& target, const Volume& volume,
                                      const SeparableTaps& taps,
                                      const std::function<Volume(const Volume& slab)>& filter);

}  // namespace warpix
