#pragma once

#include <string>

namespace warpix {

// The page docs/components.md.
std::string componentPage();

}  // namespace warpix
