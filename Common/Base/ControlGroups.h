#pragma once

// How containers and batch systems limit a process. /proc and /sys are read below `root`.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warpix {

struct ControlGroup {
  std::filesystem::path folder;
  int version;
};

// The process's groups for "memory" or "cpu", with their ancestors, where batch systems set their limits.
std::vector<ControlGroup> controlGroupsOf(const std::string& controller, const std::filesystem::path& root);

// The cores' worth of time that they grant, rounded up.
std::optional<int> coreQuota(const std::filesystem::path& root = "/");

// The job's threads, as far as the process has cores for them.
int availableCores();

}  // namespace warpix
