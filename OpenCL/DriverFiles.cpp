#include "OpenCL/DriverFiles.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "OpenCL/DriverGuards.h"

namespace warpix::opencl {
namespace {

namespace fs = std::filesystem;

fs::path pathIn(const char* variable, const fs::path& otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// As the loader finds them: OCL_ICD_VENDORS names a folder of .icd files, one such file, or a library.
std::set<fs::path> registeredDrivers() {
  const fs::path usual = pathIn("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const fs::path chosen = pathIn("OCL_ICD_VENDORS", usual);
  std::error_code ignored;
  if (chosen != usual && !fs::is_directory(chosen, ignored))
    return {!chosen.has_parent_path() && fs::exists(usual / chosen, ignored) ? usual / chosen : chosen};
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(chosen, ignored)) {
    if (entry.path().extension() == ".icd") files.insert(entry);
  }
  return files;
}

// Empty if the file cannot be read.
std::string libraryOf(const fs::path& driver) {
  if (driver.extension() != ".icd") return driver;
  std::string library;
  std::getline(std::ifstream(driver), library);
  return library;
}

std::string remedyFor(const fs::path& library, std::string_view problem) {
  if (problem.find("libtbb") == std::string_view::npos && problem.find("_ZN3tbb") == std::string_view::npos)
    return "Install the driver again, or make that file name its library.";
  // A process has one libtbb.so.12, and warpix's is there first.
  std::error_code ignored;
  const bool isBeside =
      library.has_parent_path() && fs::exists(library.parent_path() / "libtbb.so.12", ignored);
  return "It needs its own libtbb, which is newer than warpix's. " +
         (isBeside ? fmt::format("Put {} first in LD_LIBRARY_PATH.", library.parent_path().string())
                   : "Install that (tbb on PyPI), and put its folder first in LD_LIBRARY_PATH.");
}

}  // namespace

std::string describeUnloadedDrivers() {
  const DriverStart start;
  std::string text;
  for (const fs::path& driver : registeredDrivers()) {
    const std::string library = libraryOf(driver);
    // Drivers do not expect to be closed.
    if (!library.empty() && dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr) continue;
    const char* problem = library.empty() ? "the file is empty or cannot be read" : dlerror();
    text += fmt::format("The driver of {} cannot be loaded:\n    {}\n    {}\n\n", driver.string(), problem,
                        remedyFor(library, problem));
  }
  return text;
}

}  // namespace warpix::opencl
