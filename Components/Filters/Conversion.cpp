#include "Components/Filters/Conversion.h"

#include <cmath>

#include "Common/Launch.h"
#include "Common/Parallel.h"
#include "Common/PixelConversion.h"
#include "Components/Filters/FilterProgram.h"

namespace warpix {
namespace {

void convertOnHost(const std::byte* input, PixelType type, float* output, int64_t count,
                   Fractions fractions) {
  visitPixelType(type, [&]<class T>(T) {
    parallelFor(count, 1 << 16, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        output[i] = static_cast<float>(reinterpret_cast<const T*>(input)[i]);
      if (fractions == Fractions::Keep) return;
      for (int64_t i = begin; i < end; ++i) output[i] = std::trunc(output[i]);
    });
  });
}

}  // namespace

Volume shareImage(Backend& backend, const Image& image) {
  const bool narrows = image.pixelType() == PixelType::Float64 && backend.queue() != nullptr;
  int64_t clipped = 0;
  const Image shared = narrows ? convertPixels(image, PixelType::Float32, clipped) : image;
  return {shared.geometry(), backend.share(shared.storage(), shared.bytes().size()), shared.pixelType()};
}

Volume toFloatVolume(Backend& backend, const Volume& volume, Fractions fractions) {
  Volume result = Volume::allocate(backend, volume.geometry);
  const int64_t count = volume.geometry.voxelCount();
  if (opencl::Queue* queue = backend.queue()) {
    opencl::Kernel kernel = filterKernel(*queue, "convertToFloat");
    kernel.bind(volume.pixels, result.pixels, static_cast<int>(volume.pixelType),
                fractions == Fractions::Drop ? 1 : 0, count);
    launchItems(*queue, kernel, count);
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
