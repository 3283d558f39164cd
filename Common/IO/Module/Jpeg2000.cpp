#include "Common/IO/Module/Jpeg2000.h"

#include <openjpeg-2.5/openjpeg.h>  // ITK has an older one under the plain name

#include <algorithm>
#include <cmath>

#include "Common/IO/Files.h"
#include "Common/Image/PixelType.h"

namespace warpix::formats {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Input {
  std::string_view bytes;
  size_t position = 0;
};

Owned<opj_stream_t> streamOf(Input& input) {
  Owned<opj_stream_t> stream(opj_stream_create(64 << 10, OPJ_TRUE), opj_stream_destroy);
  if (!stream) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &input, nullptr);
  opj_stream_set_user_data_length(stream.get(), input.bytes.size());
  opj_stream_set_read_function(stream.get(), [](void* target, OPJ_SIZE_T size, void* data) {
    Input& own = *static_cast<Input*>(data);
    if (own.position >= own.bytes.size()) return SIZE_MAX;  // which stands for the end
    size = own.bytes.copy(static_cast<char*>(target), size, own.position);
    own.position += size;
    return size;
  });
  opj_stream_set_skip_function(stream.get(), [](OPJ_OFF_T count, void* data) {
    static_cast<Input*>(data)->position += count;
    return count;
  });
  opj_stream_set_seek_function(stream.get(), [](OPJ_OFF_T position, void* data) -> OPJ_BOOL {
    static_cast<Input*>(data)->position = position;
    return OPJ_TRUE;
  });
  return stream;
}

void requireFit(const opj_image_t& image, const Jpeg2000Chunk& chunk) {
  const std::span components(image.comps, image.numcomps);
  const int64_t width = image.x1 - image.x0, height = image.y1 - image.y0;
  const bool fits = std::ssize(components) == chunk.samples && width >= chunk.usedWidth &&
                    width <= chunk.width && height >= chunk.usedHeight && height <= chunk.mostHeight &&
                    std::ranges::all_of(components, [&](const opj_image_comp_t& own) {
                      return own.prec <= 8 * bytesOf(chunk.type) && own.w > 0 && own.h > 0;
                    });
  if (!fits) throw damagedFile("a strip or tile of JPEG 2000 has another size or type than its page");
}

// Aperio's marks nothing. A stream that has OpenJPEG's own transform of colours gives RGB.
bool givesYCbCr(opj_codec_t* codec, const opj_image_t& image, const Jpeg2000Chunk& chunk) {
  if (chunk.samples < 3) return false;
  if (image.color_space == OPJ_CLRSPC_SYCC || image.comps[1].dx > image.comps[0].dx) return true;
  opj_codestream_info_v2_t* info = opj_get_cstr_info(codec);
  if (info == nullptr) throw std::bad_alloc();
  const bool isTransformed = info->m_default_tile_info.mct != 0;
  opj_destroy_cstr_info(&info);
  return chunk.isYCbCr && !isTransformed;
}

// A component with fewer samples than pixels repeats them.
template <class T>
void interleave(const opj_image_t& image, const Jpeg2000Chunk& chunk, T* pixels) {
  for (int sample = 0; sample < chunk.samples; ++sample) {
    const opj_image_comp_t& own = image.comps[sample];
    for (uint32_t y = 0; y < chunk.usedHeight; ++y) {
      const OPJ_INT32* from = own.data + size_t{std::min(y / own.dy, own.h - 1)} * own.w;
      T* to = pixels + y * chunk.width * chunk.samples + sample;
      for (uint32_t x = 0; x < chunk.usedWidth; ++x)
        to[size_t{x} * chunk.samples] = static_cast<T>(from[std::min(x / own.dx, own.w - 1)]);
    }
  }
}

// By ITU-R BT.601 at full range, as in JPEG.
template <class T>
void convertToRgb(std::span<T> values, int samples, int bits) {
  const double middle = std::ldexp(1, bits - 1);
  const auto rounded = [&](double value) {
    return static_cast<T>(std::clamp(value + 0.5, 0.0, 2 * middle - 1));
  };
  for (size_t at = 0; at < values.size(); at += samples) {
    const auto luma = static_cast<double>(values[at]);
    const double blue = static_cast<double>(values[at + 1]) - middle,
                 red = static_cast<double>(values[at + 2]) - middle;
    values[at] = rounded(luma + 1.402 * red);
    values[at + 1] = rounded(luma - 0.344136 * blue - 0.714136 * red);
    values[at + 2] = rounded(luma + 1.772 * blue);
  }
}

}  // namespace

std::vector<std::byte> decodeJpeg2000(const Jpeg2000Chunk& chunk, std::string_view stored) {
  const bool isBare = stored.starts_with("\xFF\x4F");  // or else it is within the boxes of a JP2 file
  const Owned<opj_codec_t> codec(opj_create_decompress(isBare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
                                 opj_destroy_codec);
  if (!codec) throw std::bad_alloc();
  Input input{stored};
  const Owned<opj_stream_t> stream = streamOf(input);
  const auto require = [](OPJ_BOOL succeeded) {
    if (succeeded == 0) throw damagedFile("a strip or tile is no sound JPEG 2000");
  };
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  require(opj_setup_decoder(codec.get(), &parameters));
  opj_image_t* header = nullptr;
  const OPJ_BOOL hasHeader = opj_read_header(stream.get(), codec.get(), &header);
  const Owned<opj_image_t> image(header, opj_image_destroy);
  require(hasHeader);
  requireFit(*image, chunk);
  require(opj_decode(codec.get(), stream.get(), image.get()));
  requireFit(*image, chunk);  // a palette adds components

  std::vector<std::byte> pixels(chunk.byteCount());
  visitPixelType(chunk.type, [&]<class T>(T) {
    const std::span values(reinterpret_cast<T*>(pixels.data()), pixels.size() / sizeof(T));
    interleave(*image, chunk, values.data());
    if (givesYCbCr(codec.get(), *image, chunk))
      convertToRgb(values, chunk.samples, static_cast<int>(image->comps[0].prec));
  });
  return pixels;
}

}  // namespace warpix::formats
