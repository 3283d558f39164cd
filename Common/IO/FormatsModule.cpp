#include "Common/IO/FormatsModule.h"

#include <dlfcn.h>

#include <filesystem>

#include "Common/Error.h"

namespace warpix {

void* moduleFunction(const char* name) {
  const auto module = std::filesystem::read_symlink("/proc/self/exe").replace_filename("warpix_formats.so");
  void* library = dlopen(module.c_str(), RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw Error(
        "this format needs warpix_formats.so beside the program ({}). Put it there, or use MetaImage, NIfTI "
        "or NRRD for images and .tfm for transforms.",
        dlerror());
  }
  return function;
}

}  // namespace warpix
