#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace warpix {

// A problem that the user can act on. Its text names the file, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace warpix
