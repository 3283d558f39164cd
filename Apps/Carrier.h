#pragma once

#include <memory>
#include <optional>
#include <string>

#include "Common/Base/Log.h"
#include "Components/Blocks/Workers.h"

namespace warpix {

// Dask's workers, through a process of the Python package that lasts as long as they do. Returns once the
// scheduler has answered. `device` and `threads` are for each worker. The log must outlive them. Throws
// Error.
std::shared_ptr<Workers> workersOfScheduler(const std::string& scheduler,
                                            const std::optional<std::string>& device, int threads, Log& log);

}  // namespace warpix
