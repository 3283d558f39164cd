#include "Common/IO/FieldFile.h"

#include <cmath>

#include "Common/Compute/CappedMemory.h"
#include "Common/IO/FileSources.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/NiftiFields.h"
#include "Common/IO/Soundness.h"
#include "Common/Image/ConvertedSource.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/PixelConversion.h"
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

Source openVectors(const fs::path& path) {
  ImageHeader header = readHeader(path);
  if (!header.stored) return openImage(path);
  ImageInfo& info = header.info;
  StoredPixels& stored = *header.stored;
  if (kindOf(path).is("NIfTI") && hasComponentsOnFifthAxis(info)) {
    info.channels = static_cast<int>(info.geometry.size[4]);
    info.geometry = fieldGridOf(info.geometry, info.channels);
    for (int channel = 0; channel < info.channels; ++channel) stored.planes.push_back(channel);
    namingPixelFile(path, stored, [&] { requireSoundHeader(info); });
  }
  const Source field(pixelsOf(path, header), path);
  // Parts of a compressed file need room on a disk, which an ordinary field should not depend on.
  const bool isOrdinary = info.byteCount() <= std::min(cappedHostMemory() / 8, size_t{1} << 30);
  return stored.isCompressed && isOrdinary ? field.loaded() : field;
}

void refuseFslField(const fs::path& path) {
  if (!kindOf(path).is("NIfTI")) return;
  const int intent = naming("read", path, [&] { return readNiftiFields(path).intent; });
  constexpr int fnirtField = 2006, lastFnirtCoefficients = 2009;  // which ITK 5.2's nifti1.h lacks
  if (intent < fnirtField || intent > lastFnirtCoefficients) return;
  throw Error(
      "{} is a warp of FSL's FNIRT, whose meaning depends on both images' headers. Convert it to ITK's "
      "convention, as with \"wb_command -convert-warpfield -from-fnirt THIS MOVING -to-itk field.nii.gz\". "
      "FSL's fnirtfileutils first turns coefficients into a field.",
      path.string());
}

// A file's unit holds for its vectors too.
Matrix vectorsToLps(const fs::path& path, const Geometry& grid) {
  const FileKind kind = kindOf(path);
  if (kind.is("NRRD")) return naming("read", path, [&] { return nrrdVectorsToLps(path); });
  double unit = 1;
  if (kind.is("NIfTI"))
    unit = naming("read", path, [&] { return worldScalesOf(readNiftiFields(path).place)[2]; });
  if (kind.is("MetaImage") || kind.is("MINC")) unit = grid.spacing[0] / itkFormOf(grid).spacing[0];
  return Vector(unit, unit, unit, 1).asDiagonal();
}

Source mapped(const Source& stored, const Matrix& matrix) {
  const ImageInfo& info = stored.info();
  if (matrix == Matrix::Identity() || info.channels != info.geometry.dimension || info.channels > spaceAxes ||
      info.isColour)
    return stored;
  return convertedSource(stored, PixelType::Float64, info.channels, [matrix](const Image& part) {
    const Image given = convertPixels(part, PixelType::Float64);
    Image field(given.info());
    const std::span<double> from = given.values<double>(), to = field.values<double>();
    const int channels = part.info().channels;
    for (size_t at = 0; at < from.size(); at += channels) {
      Vector vector = Vector::Zero();
      std::copy_n(&from[at], channels, vector.data());
      vector = matrix * vector;
      std::copy_n(vector.data(), channels, &to[at]);
    }
    return field;
  });
}

}  // namespace

Source openDisplacementField(const fs::path& path, Coordinates coordinates) {
  if (coordinates != Coordinates::Itk52) refuseFslField(path);
  const Source field = openVectors(path);
  const Geometry& grid = field.info().geometry;
  if (coordinates == Coordinates::Stated) return mapped(field, vectorsToLps(path, grid));
  return field.withGeometry(inCoordinates(grid, coordinates));
}

}  // namespace warpix
