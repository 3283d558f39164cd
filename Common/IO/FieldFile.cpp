#include "Common/IO/FieldFile.h"

#include <cmath>

#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/Soundness.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool hasComponentsOnFifthAxis(const ImageInfo& info) {
  const Index& size = info.geometry.size;
  return info.channels == 1 && size[3] == 1 && (size[4] == 3 || (size[4] == 2 && size[2] == 1));
}

// A plane's axes lose length when their third component is dropped.
Geometry fieldGridOf(const Geometry& whole, int dimension) {
  Geometry geometry = leadingAxesOf(whole, dimension);
  if (dimension != 2) return geometry;
  for (int axis = 0; axis < dimension; ++axis) {
    const double length = std::hypot(whole.direction[0][axis], whole.direction[1][axis]);
    for (int row = 0; row < dimension; ++row) geometry.direction[row][axis] /= length;
  }
  return geometry;
}

}  // namespace

Image readDisplacementField(const fs::path& path) {
  if (!kindOf(path).is("NIfTI")) return readImage(path);
  ImageHeader header = readHeader(path);
  if (!header.stored || !hasComponentsOnFifthAxis(header.info)) return readImage(path);

  ImageInfo& info = header.info;
  StoredPixels& stored = *header.stored;
  info.channels = static_cast<int>(info.geometry.size[4]);
  info.geometry = fieldGridOf(info.geometry, info.channels);
  for (int channel = 0; channel < info.channels; ++channel) stored.planes.push_back(channel);
  return namingPixelFile(path, stored, [&] {
    requireSoundHeader(info);
    return readStoredPixels(stored, info);
  });
}

}  // namespace warpix
