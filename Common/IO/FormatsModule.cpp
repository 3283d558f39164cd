#include "Common/IO/FormatsModule.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "Common/Base/Error.h"
#include "Common/IO/Files.h"

namespace warpix {
namespace {

constexpr const char* moduleName = "warpix_formats.so";

// The program or the Python extension that this code is part of.
std::filesystem::path ownFile() {
  Dl_info info{};
  link_map* object = nullptr;
  const bool isKnown = dladdr1(moduleName, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0;
  std::error_code unknown;
  return std::filesystem::canonical(isKnown && *object->l_name != '\0' ? object->l_name : "/proc/self/exe",
                                    unknown);
}

}  // namespace

// It lies beside that file in a build and in a wheel. An installed program has its folder as its run path.
void* moduleFunction(const char* name) {
  const std::filesystem::path beside = ownFile().replace_filename(moduleName);
  const bool isBeside = beside.is_absolute() && isThere(beside);
  void* library = dlopen(isBeside ? beside.c_str() : moduleName, RTLD_LAZY);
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
