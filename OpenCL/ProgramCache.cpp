#include "OpenCL/ProgramCache.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

namespace warpix::opencl {
namespace {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// A file's first line. A damaged binary can crash a driver, so it must never get that far.
std::string seal(std::string_view key, std::string_view binary) {
  return fmt::format("warpix program {} {}", digest(key), digest(binary));
}

std::filesystem::path folderFrom(const char* variable, const char* below) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? std::filesystem::path(value) / below : std::filesystem::path();
}

}  // namespace

std::filesystem::path ProgramCache::defaultFolder() {
  std::filesystem::path folder = folderFrom("WARPIX_CACHE_DIR", "");
  if (folder.empty()) folder = folderFrom("XDG_CACHE_HOME", "warpix");
  if (folder.empty()) folder = folderFrom("HOME", ".cache/warpix");
  return folder;
}

std::optional<std::string> ProgramCache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file(pathOf(key), std::ios::binary);
  std::string firstLine;
  if (!std::getline(file, firstLine)) return std::nullopt;
  std::ostringstream rest;
  rest << file.rdbuf();
  if (firstLine != seal(key, rest.view())) return std::nullopt;
  return std::move(rest).str();
}

bool ProgramCache::store(std::string_view key, std::string_view binary) const {
  if (folder_.empty()) return false;
  std::error_code problem;
  std::filesystem::create_directories(folder_, problem);
  // Process IDs repeat across the nodes and containers that share a home folder.
  std::random_device random;
  const auto draft = folder_ / fmt::format("{:08x}{:08x}.tmp", random(), random());
  std::ofstream file(draft, std::ios::binary);
  file << seal(key, binary) << '\n' << binary;
  file.close();
  if (file) std::filesystem::rename(draft, pathOf(key), problem);
  if (file && !problem) return true;
  std::filesystem::remove(draft, problem);
  return false;
}

std::filesystem::path ProgramCache::pathOf(std::string_view key) const {
  return folder_ / (digest(key) + ".bin");
}

}  // namespace warpix::opencl
