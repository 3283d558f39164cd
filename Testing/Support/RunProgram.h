#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpix::testing {

struct ProgramResult {
  int status = 0;      // 128 + the signal if one ended the program
  std::string output;  // stdout and stderr together
};

// Runs arguments[0] without a shell and waits for it. `environment` is added to this process's.
ProgramResult runProgram(const std::vector<std::string>& arguments,
                         const std::map<std::string, std::string>& environment = {});

// A program on PATH other than warpix's own of that name.
std::optional<std::filesystem::path> debianProgram(const std::string& name);

// A program beside the test executable.
std::filesystem::path ourProgram(const std::string& name);

}  // namespace warpix::testing
