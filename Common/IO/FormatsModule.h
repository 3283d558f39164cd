#pragma once

#include <string>

namespace warpix {

// A function of warpix_formats.so, which is loaded at the first call and stays. Throws Error.
void* moduleFunction(const char* name);

// Sets `symptom` if libjpeg finds the file damaged. ITK's reader would crash on that, or keep silent.
extern "C" [[gnu::visibility("default")]] void warpixCheckJpeg(const char* path, bool readsPixels,
                                                               std::string& symptom);

}  // namespace warpix
