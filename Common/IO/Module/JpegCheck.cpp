#include <cstdio>  // before libjpeg's headers, which need it

#include <jpeglib.h>

#include <jerror.h>

#include <array>
#include <memory>
#include <vector>

#include "Common/IO/Module/Tasks.h"

namespace warpix::formats {
namespace {

[[noreturn]] void stop(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  decoder->err->format_message(decoder, text.data());
  throw damagedFile(text.data());
}

// After these warnings libjpeg makes up the pixels.
void stopAtLostData(j_common_ptr decoder, int /*level*/) {
  const int code = decoder->err->msg_code;
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_JPEG_EOF ||
      code == JWRN_MUST_RESYNC)
    stop(decoder);
}

}  // namespace

void requireSoundJpeg(const std::filesystem::path& path, bool readsPixels) {
  if (InputFile(path).text(0, 2) != "\xFF\xD8") return;
  const auto close = [](std::FILE* file) { (void)std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return;
  jpeg_error_mgr errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = stop;
  errors.emit_message = stopAtLostData;
  jpeg_create_decompress(&decoder);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> ending(&decoder,
                                                                                   jpeg_destroy_decompress);
  jpeg_stdio_src(&decoder, file.get());
  jpeg_read_header(&decoder, TRUE);
  if (!readsPixels) return;
  decoder.scale_denom = 8;  // which takes all the data, and little time
  jpeg_start_decompress(&decoder);
  std::vector<JSAMPLE> row(static_cast<size_t>(decoder.output_width) * decoder.output_components);
  for (JSAMPROW start = row.data(); decoder.output_scanline < decoder.output_height;)
    jpeg_read_scanlines(&decoder, &start, 1);
  jpeg_finish_decompress(&decoder);
}

}  // namespace warpix::formats
