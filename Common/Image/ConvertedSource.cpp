#include "Common/Image/ConvertedSource.h"

namespace warpix {
namespace {

class ConvertedSource final : public ImageSource {
 public:
  ConvertedSource(Source given, ImageInfo info, std::function<Image(const Image&)> convert)
      : given_(std::move(given)), info_(std::move(info)), convert_(std::move(convert)) {}

  const ImageInfo& info(int /*level*/) const override { return info_; }
  Image read(const Region& region, int /*level*/) const override { return convert_(given_.read(region)); }

 private:
  Source given_;
  ImageInfo info_;
  std::function<Image(const Image&)> convert_;
};

}  // namespace

Source convertedSource(const Source& given, PixelType type, int channels,
                       std::function<Image(const Image&)> convert) {
  const ImageInfo& own = given.info();
  const ImageInfo info{own.geometry, type, channels, own.isColour && channels == own.channels};
  return {std::make_shared<ConvertedSource>(given, info, std::move(convert)), given.name()};
}

}  // namespace warpix
