#include "Common/Base/ControlGroups.h"

#include <algorithm>
#include <climits>
#include <fstream>

#include "Common/Base/Parallel.h"

namespace warpix {

namespace fs = std::filesystem;

std::vector<ControlGroup> controlGroupsOf(const std::string& controller, const fs::path& root) {
  std::vector<ControlGroup> groups;
  std::ifstream file(root / "proc/self/cgroup");
  std::string number, controllers, group;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    const int version = controllers.empty() ? 2 : 1;
    if (version == 1 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (version == 1 ? controller : "");
    for (fs::path level = fs::path(group).relative_path(); !level.empty(); level = level.parent_path())
      groups.push_back({mount / level, version});
    groups.push_back({mount, version});
  }
  return groups;
}

std::optional<int> coreQuota(const fs::path& root) {
  int64_t least = INT_MAX;
  for (const ControlGroup& group : controlGroupsOf("cpu", root)) {
    int64_t quota = 0, period = 0;  // without a limit the quota is "max" or -1
    if (group.version == 2) {
      std::ifstream(group.folder / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(group.folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group.folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least, ceilDiv(quota, period));
  }
  return least < INT_MAX ? std::optional(static_cast<int>(least)) : std::nullopt;
}

int availableCores() {
  static const int quota = coreQuota().value_or(INT_MAX);
  return std::min(threadCount(), quota);
}

}  // namespace warpix
