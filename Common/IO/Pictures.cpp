#include "Common/IO/ImageHeader.h"

namespace warpix {

std::optional<ImageHeader> readPictureHeader(const std::filesystem::path& /*path*/,
                                             const ReadOptions& /*options*/) {
  return std::nullopt;
}

}  // namespace warpix
