#pragma once

#include <cstdio>
#include <optional>
#include <string>

namespace warpix {

// `warpix devices --test`: compares a device with the native back end, and prints as it goes. Without a
// choice it takes the fastest GPU, else an OpenCL CPU. Throws Error if there is no device, or if a trial
// fails. For a program's only job, as it sets WARPIX_REQUIRE_DEVICE.
void testDevice(const std::optional<std::string>& device, std::FILE* report);

}  // namespace warpix
