#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpix {

// The known names that the user may have meant, best first. Empty when none is plausible.
std::vector<std::string> nearestNames(std::string_view name, const std::vector<std::string>& known,
                                      size_t most = 3);

}  // namespace warpix
