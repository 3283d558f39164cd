#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

namespace warpix {

// Bytes from text such as "4096", "12M" or "1.5G", in powers of 1,024. Empty if it is not a size above 0.
std::optional<size_t> parseMemorySize(std::string_view text);

// What this process can still take: the least that the machine, its control groups and its limit
// on address space leave. /proc and /sys are read below `root`.
size_t availableHostMemory(const std::filesystem::path& root = "/");

// The same, if nothing else ran: it does not vary from run to run.
size_t installedHostMemory(const std::filesystem::path& root = "/");

}  // namespace warpix
