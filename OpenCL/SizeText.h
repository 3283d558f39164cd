#pragma once

#include <fmt/format.h>

#include <string>

namespace warpix::opencl {

inline std::string sizeText(size_t bytes) {
  constexpr size_t mebibyte = 1 << 20;
  if (bytes < mebibyte) return fmt::format("{} bytes", bytes);
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / mebibyte);
}

}  // namespace warpix::opencl
