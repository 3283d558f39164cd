// Takes the place of the sources that use ITK, so that the rest of the library links.

#include <stdexcept>

#include "Common/IO/ItkFile.h"
#include "Common/Image/ItkInverse.h"

namespace warpix {

ImageHeader readMetaImageHeader(const std::filesystem::path& /*path*/) {
  throw std::logic_error("This test needs ITK.");
}

void writeWithItk(const Image& /*image*/, const std::filesystem::path& /*path*/, bool /*compress*/) {
  throw std::logic_error("This test needs ITK.");
}

void invertAsItk(std::span<double> /*matrix*/, int /*size*/) {
  throw std::logic_error("This test needs ITK.");
}

}  // namespace warpix
