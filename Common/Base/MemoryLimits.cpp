#include "Common/Base/MemoryLimits.h"

#include <sys/resource.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <string>

#include "Common/Base/ControlGroups.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr size_t kibibyte = 1024;

// From a file with lines such as "MemAvailable: 123 kB".
std::optional<size_t> numberAfter(std::string_view label, const fs::path& path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(label)) return leadingNumber<size_t>(Words(line, label.size()).next());
  }
  return std::nullopt;
}

std::optional<size_t> numberIn(const fs::path& path) { return numberAfter("", path); }

size_t leftOf(size_t limit, size_t used) { return limit - std::min(limit, used); }

struct ControlGroupFiles {
  const char* limit;
  const char* usage;
  const char* reclaimable;  // counted as usage, but given up on demand
};
constexpr ControlGroupFiles version1{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"};
constexpr ControlGroupFiles version2{"memory.max", "memory.current", "inactive_file"};

size_t leftInControlGroups(const fs::path& root) {
  size_t left = SIZE_MAX;
  for (const ControlGroup& group : controlGroupsOf("memory", root)) {
    const ControlGroupFiles& files = group.version == 1 ? version1 : version2;
    if (const auto limit = numberIn(group.folder / files.limit)) {
      const size_t used = leftOf(numberIn(group.folder / files.usage).value_or(0),
                                 numberAfter(files.reclaimable, group.folder / "memory.stat").value_or(0));
      left = std::min(left, leftOf(*limit, used));
    }
  }
  return left;
}

size_t leftInAddressSpace(const fs::path& root) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
  return leftOf(limit.rlim_cur, numberAfter("VmSize:", root / "proc/self/status").value_or(0) * kibibyte);
}

size_t leftInMachine(const fs::path& root) {
  const auto available = numberAfter("MemAvailable:", root / "proc/meminfo");
  return available ? *available * kibibyte : SIZE_MAX;
}

}  // namespace

std::optional<size_t> parseMemorySize(std::string_view text) {
  double bytes = 0;
  const char* last = text.data() + text.size();
  const auto [unit, problem] = std::from_chars(text.data(), last, bytes, std::chars_format::fixed);
  if (problem != std::errc() || last - unit > 1) return std::nullopt;
  if (unit != last) {
    const size_t power =
        std::string_view("KMGT").find(static_cast<char>(std::toupper(static_cast<unsigned char>(*unit))));
    if (power == std::string_view::npos) return std::nullopt;
    bytes *= std::pow(kibibyte, power + 1);
  }
  if (bytes >= 1 && bytes < static_cast<double>(PTRDIFF_MAX)) return static_cast<size_t>(bytes);
  return std::nullopt;
}

size_t installedHostMemory(const fs::path& root) {
  size_t least = numberAfter("MemTotal:", root / "proc/meminfo").value_or(SIZE_MAX / kibibyte) * kibibyte;
  for (const ControlGroup& group : controlGroupsOf("memory", root))
    least = std::min(
        least, numberIn(group.folder / (group.version == 1 ? version1 : version2).limit).value_or(least));
  return least;
}

size_t availableHostMemory(const fs::path& root) {
  return std::min({leftInMachine(root), leftInControlGroups(root), leftInAddressSpace(root)});
}

}  // namespace warpix
