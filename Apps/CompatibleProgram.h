#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "Apps/Flags.h"

namespace warpix {

class Log;

// What the flags that elastix and transformix share say about a job.
struct SharedOptions {
  std::filesystem::path outputFolder;
  std::optional<std::string> device;
  int threads = 0;
};

// What sets elastix and transformix apart. Their callers depend on the messages and exit codes.
struct CompatibleProgram {
  std::string_view name;
  std::string_view usage;
  std::string_view examples;
  std::string_view lastWordsOnError;
  FlagRules flags;  // without the shared flags
  // A run exits with 255 unless it has a flag of each group.
  std::vector<std::vector<std::string>> required;
  void (*run)(const Flags&, const SharedOptions&, Log&) = nullptr;
};

// Returns the exit code.
int runCompatibleProgram(const CompatibleProgram& program, const std::vector<std::string>& arguments);

}  // namespace warpix
