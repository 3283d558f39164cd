#include "Components/Filters/Conversion.h"

#include <array>
#include <cmath>
#include <cstring>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Filters/Conversion.cl.h"
#include "Components/Filters/FilterProgram.h"

namespace warpix {
namespace {

template <class T>
void convertRun(const T* input, float* output, int64_t count, bool dropsFractions) {
  // The compiler vectorises a loop only if it knows its length, and that the two do not overlap.
  std::array<T, 32> piece;
  int64_t done = 0;
  for (; done + std::ssize(piece) <= count; done += std::ssize(piece)) {
    std::memcpy(piece.data(), input + done, sizeof piece);
    for (size_t i = 0; i < piece.size(); ++i) output[done + i] = static_cast<float>(piece[i]);
  }
  for (; done < count; ++done) output[done] = static_cast<float>(input[done]);
  for (int64_t i = 0; dropsFractions && i < count; ++i) output[i] = std::trunc(output[i]);
}

void convertOnHost(const std::byte* input, PixelType type, float* output, int64_t count,
                   Fractions fractions) {
  visitPixelType(type, [&]<class T>(T) {
    parallelFor(count, 1 << 16, [=](int64_t begin, int64_t end) {
      withFastInstructions([=] {
        convertRun(reinterpret_cast<const T*>(input) + begin, output + begin, end - begin,
                   fractions == Fractions::Drop && std::is_floating_point_v<T>);
      });
    });
  });
}

}  // namespace

Volume shareImage(Backend& backend, const Image& image) {
  const bool narrows = image.pixelType() == PixelType::Float64 && backend.queue() != nullptr;
  const Image shared = narrows ? convertPixels(image, PixelType::Float32) : image;
  return {shared.geometry(), backend.share(shared.storage(), shared.bytes().size()), shared.pixelType()};
}

Volume toFloatVolume(Backend& backend, const Volume& volume, Fractions fractions) {
  Volume result = Volume::allocate(backend, volume.geometry);
  const int64_t count = volume.geometry.voxelCount();
  if (kernels::ConvertToFloat kernel{backend, filterProgram()}) {
    kernel.set("input"_arg = volume.pixels, "output"_arg = result.pixels,
               "type"_arg = static_cast<int>(volume.pixelType),
               "dropsFractions"_arg = fractions == Fractions::Drop, "count"_arg = count);
    kernel.launchItems(count);
  } else {
    convertOnHost(volume.pixels.host<std::byte>(), volume.pixelType, result.pixels.host<float>(), count,
                  fractions);
  }
  return result;
}

Image downloadImage(Backend& backend, const Volume& volume) {
  Image image({volume.geometry, volume.pixelType});
  backend.read(volume.pixels, image.bytes());
  return image;
}

}  // namespace warpix
