#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>

#include "Common/Base/MemoryLimits.h"

namespace warpix {

// Such as "1.25 GB".
inline std::string byteText(double bytes) {
  if (bytes < 999e6) return fmt::format("{:.3g} MB", bytes / 1e6);
  return bytes < 999e9 ? fmt::format("{:.3g} GB", bytes / 1e9) : fmt::format("{:.3g} TB", bytes / 1e12);
}

// Words such as "needs about 40 GB of memory, and 7.5 GB are free", or nothing if that much is to be had.
inline std::optional<std::string> memoryShortage(double bytes) {
  if (bytes < 32e6) return std::nullopt;  // not worth the look at /proc
  const auto available = static_cast<double>(availableHostMemory());
  if (bytes <= available) return std::nullopt;
  return fmt::format("needs about {} of memory, and {} are free", byteText(bytes), byteText(available));
}

}  // namespace warpix
