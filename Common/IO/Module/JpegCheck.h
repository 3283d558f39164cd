#pragma once

#include <string>

namespace warpix {

// Sets `symptom` if libjpeg finds the file damaged. ITK's reader would crash on that, or keep silent.
extern "C" [[gnu::visibility("default")]] void warpixCheckJpeg(const char* path, bool readsPixels,
                                                               std::string& symptom);

}  // namespace warpix
