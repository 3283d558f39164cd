#include "OpenCL/ProgramCache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>

namespace warpix::opencl {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// A file's first line. A damaged binary can crash a driver, so it must never get that far.
std::string seal(std::string_view key, std::string_view binary) {
  return fmt::format("warpix program {} {}", digest(key), digest(binary));
}

fs::path folderFrom(const char* variable, const char* below) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? fs::path(value) / below : fs::path();
}

fs::path fileOf(std::string_view key, const fs::path& folder) { return folder / (digest(key) + ".bin"); }

// Null if it cannot be opened. Nothing that is put in a file's place makes this wait.
File openFile(const fs::path& path, int flags, const char* mode) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0664);
  return {descriptor < 0 ? nullptr : fdopen(descriptor, mode), std::fclose};
}

bool isTrusted(const struct stat& file, const fs::path& folder) {
  if (!S_ISREG(file.st_mode) || (file.st_mode & S_IWOTH) != 0) return false;
  if (file.st_uid == geteuid() || file.st_uid == 0) return true;
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) == 0;
}

std::optional<std::string> loadFrom(const fs::path& folder, std::string_view key) {
  if (folder.empty()) return std::nullopt;
  const File file = openFile(fileOf(key, folder), O_RDONLY, "rb");
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !isTrusted(status, folder)) return std::nullopt;
  std::string text(status.st_size, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  const size_t lineEnd = text.find('\n');
  if (lineEnd == std::string::npos) return std::nullopt;
  std::string binary = text.substr(lineEnd + 1);
  if (text.substr(0, lineEnd) != seal(key, binary)) return std::nullopt;
  return binary;
}

}  // namespace

ProgramCache ProgramCache::usual() {
  fs::path folder = folderFrom("WARPIX_CACHE_DIR", "");
  if (folder.empty()) folder = folderFrom("XDG_CACHE_HOME", "warpix");
  if (folder.empty()) folder = folderFrom("HOME", ".cache/warpix");
  return ProgramCache(folder, folderFrom("WARPIX_SHARED_CACHE", ""));
}

std::optional<std::string> ProgramCache::load(std::string_view key) const {
  std::optional<std::string> own = loadFrom(folder_, key);
  return own ? own : loadFrom(shared_, key);
}

bool ProgramCache::makeFolder() const {
  std::error_code problem;
  if (fs::create_directories(folder_, problem))
    fs::permissions(folder_, fs::perms::others_write, fs::perm_options::remove, problem);
  return fs::is_directory(folder_, problem);
}

bool ProgramCache::store(std::string_view key, std::string_view binary) const {
  if (!makeFolder()) return false;
  // Process IDs repeat across the nodes and containers that share a home folder.
  std::random_device random;
  const auto draft = folder_ / fmt::format("{:08x}{:08x}.tmp", random(), random());
  File file = openFile(draft, O_WRONLY | O_CREAT | O_EXCL, "wb");
  if (!file) return false;
  const std::string text = fmt::format("{}\n{}", seal(key, binary), binary);
  if (std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() &&
      std::fclose(file.release()) == 0 && std::rename(draft.c_str(), fileOf(key, folder_).c_str()) == 0)
    return true;
  unlink(draft.c_str());
  return false;
}

}  // namespace warpix::opencl
