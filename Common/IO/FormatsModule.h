#pragma once

namespace warpix {

// A function of warpix_formats.so, which is loaded at the first call and stays. Throws Error.
void* moduleFunction(const char* name);

}  // namespace warpix
