#include "Common/IO/FieldFile.h"

#include <nifti/nifti1.h>

#include <cmath>

#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/NiftiFields.h"
#include "Common/IO/Soundness.h"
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

Image readVectors(const fs::path& path) {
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

void refuseFslField(const fs::path& path) {
  if (!kindOf(path).is("NIfTI")) return;
  const int intent = naming("read", path, [&] { return readNiftiFields(path).intent; });
  if (intent < NIFTI_INTENT_FSL_FNIRT_DISPLACEMENT_FIELD ||
      intent > NIFTI_INTENT_FSL_QUADRATIC_SPLINE_COEFFICIENTS)
    return;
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

Image mapped(const Image& stored, const Matrix& matrix) {
  const int channels = stored.info().channels;
  if (matrix == Matrix::Identity() || channels != stored.geometry().dimension || channels > spaceAxes ||
      stored.info().isColour)
    return stored;
  Image field = convertPixels(stored, PixelType::Float64);
  const std::span<double> values = field.values<double>();
  for (size_t at = 0; at < values.size(); at += channels) {
    Vector vector = Vector::Zero();
    std::copy_n(&values[at], channels, vector.data());
    vector = matrix * vector;
    std::copy_n(vector.data(), channels, &values[at]);
  }
  return field;
}

}  // namespace

Image readDisplacementField(const fs::path& path, Coordinates coordinates) {
  if (coordinates != Coordinates::Itk52) refuseFslField(path);
  const Image field = readVectors(path);
  const Geometry& grid = field.geometry();
  if (coordinates == Coordinates::Stated) return mapped(field, vectorsToLps(path, grid));
  return field.withGeometry(inCoordinates(grid, coordinates));
}

}  // namespace warpix
