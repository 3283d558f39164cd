// Takes the place of Common/IO/ItkFile.cpp, so that the rest of the library links.

#include <stdexcept>

#include "Common/IO/ItkFile.h"

namespace warpix {

ImageHeader readMetaImageHeader(const std::filesystem::path& /*path*/) {
  throw std::logic_error("This test needs ITK.");
}

void writeWithItk(const Image& /*image*/, const std::filesystem::path& /*path*/, bool /*compress*/) {
  throw std::logic_error("This test needs ITK.");
}

}  // namespace warpix
