#pragma once

#include <map>
#include <optional>
#include <string>

namespace warpix::testing {

// Changes environment variables for as long as it lives.
class ScopedEnvironment {
 public:
  ScopedEnvironment() = default;
  ~ScopedEnvironment();
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;

  // No value removes the variable.
  void set(const std::string& name, const std::optional<std::string>& value);

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

// For tests of what a process settles only once, such as its drivers. Starts the current test again in
// that many concurrent processes with these variables added, expects them to pass, and returns false.
// In those processes it returns true.
bool isInFreshProcess(const std::map<std::string, std::string>& environment = {}, int processes = 1);

}  // namespace warpix::testing
