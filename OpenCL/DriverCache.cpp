#include "OpenCL/DriverCache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace warpix::opencl {
namespace {

namespace fs = std::filesystem;

bool canHaveFolder(fs::path path) {
  while (path.has_relative_path() && access(path.c_str(), F_OK) != 0) path = path.parent_path();
  return access((path / ".").c_str(), W_OK) == 0;
}

// Empty if there is none that can be written.
fs::path driverFolder(const ProgramCache& cache) {
  if (const char* given = std::getenv("CUDA_CACHE_PATH")) return given;
  if (const char* home = std::getenv("HOME")) {
    if (fs::path usual = fs::path(home) / ".nv/ComputeCache"; canHaveFolder(usual)) return usual;
  }
  if (cache.folder().empty() || !canHaveFolder(cache.folder())) return {};
  fs::path own = driverCacheIn(fs::absolute(cache.folder()));
  setenv("CUDA_CACHE_PATH", own.c_str(), 0);
  return own;
}

// Other processes see all of the copy or nothing.
void seed(const fs::path& folder, const fs::path& shared) {
  const fs::path model = driverCacheIn(shared);
  if ((fs::exists(folder) && !fs::is_empty(folder)) || isOpenToAll(shared) || isOpenToAll(model)) return;
  const std::vector<fs::directory_entry> entries(fs::recursive_directory_iterator(model), {});
  if (std::ranges::any_of(entries, isOpenToAll)) return;
  const fs::path draft =
      fmt::format("{}.{:08x}.tmp", (folder / "").parent_path().string(), std::random_device()());
  std::error_code problem;
  fs::create_directories(draft);
  fs::permissions(draft, fs::perms::owner_all);
  for (const fs::directory_entry& entry : entries) {
    const fs::path copy = draft / entry.path().lexically_relative(model);
    if (entry.is_directory(problem) ? fs::create_directory(copy, problem)
                                    : fs::copy_file(entry, copy, problem))
      fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add, problem);
    if (problem) break;
  }
  if (!problem) fs::rename(draft, folder, problem);
  if (problem) fs::remove_all(draft);
}

}  // namespace

bool isOpenToAll(const fs::path& path) {
  return (fs::status(path).permissions() & fs::perms::others_write) != fs::perms::none;
}

void provideDriverCache(const ProgramCache& cache) try {
  const fs::path folder = driverFolder(cache);
  if (!folder.empty() && !cache.sharedFolder().empty()) seed(folder, cache.sharedFolder());
} catch (const fs::filesystem_error&) {
  return;  // which costs only time
}

}  // namespace warpix::opencl
