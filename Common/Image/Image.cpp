#include "Common/Image/Image.h"

#include "Common/Base/Error.h"

namespace warpix {

Image::Image(const ImageInfo& info) : info_(info), pixels_(allocateHost(info.byteCount())) {}

void Image::refuseType(PixelType asked) const {
  throw Error("The image's pixels are {}, and were asked for as {}. Ask for their own type.",
              nameOf(pixelType()), nameOf(asked));
}

}  // namespace warpix
