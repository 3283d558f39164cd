#include "Common/IO/ImageHeader.h"

namespace warpix {

void heedStatedGeometry(const std::filesystem::path& /*path*/, ImageHeader& /*header*/) {}

}  // namespace warpix
