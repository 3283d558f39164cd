#include <nifti/nifti1.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <cstring>

#include "Common/IO/Compression.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/NiftiFields.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Units.h"
#include "Common/IO/Writers.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

// NIfTI's colour types have 8 bits. All other channels are stored as planes.
bool isPlanar(const ImageInfo& info) {
  return info.channels > 1 && !(info.isColour && info.pixelType == PixelType::UInt8 && info.channels >= 3);
}

// ITK would drop the lengths of the directions.
Geometry withUnitDirections(Geometry geometry) {
  constexpr double rounding = 2e-3;
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    double length = 0;
    for (const PerAxis& row : geometry.direction) length = std::hypot(length, row[axis]);
    if (std::abs(length - 1) < rounding) continue;
    geometry.spacing[axis] *= length;
    for (PerAxis& row : geometry.direction) row[axis] /= length;
  }
  return geometry;
}

NiftiPlace::Affine inRas(const Eigen::Matrix4d& matrix) {
  return Eigen::Vector3d(-1, -1, 1).asDiagonal() * matrix.topRows<3>();
}

void setSform(const NiftiPlace::Affine& matrix, nifti_1_header& header) {
  const std::array rows{header.srow_x, header.srow_y, header.srow_z};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column)
      rows[row][column] = static_cast<float>(matrix(row, column) + 0.0);
  }
}

void setQform(const NiftiPlace::Affine& matrix, nifti_1_header& header) {
  Eigen::Matrix3d axes = matrix.leftCols<3>().colwise().normalized();
  header.pixdim[0] = axes.determinant() < 0 ? -1 : 1;
  axes.col(2) *= header.pixdim[0];
  const Eigen::Quaterniond turn = Eigen::Quaterniond(axes).normalized();
  const Eigen::Vector3f axis = (turn.vec() * (turn.w() < 0 ? -1 : 1)).cast<float>();
  const Eigen::Vector3f offset = matrix.col(3).cast<float>();
  std::tie(header.quatern_b, header.quatern_c, header.quatern_d) = std::tuple(axis[0], axis[1], axis[2]);
  std::tie(header.qoffset_x, header.qoffset_y, header.qoffset_z) =
      std::tuple(offset[0], offset[1], offset[2]);
}

// ITK puts the axes at right angles. Its readers need that, and still find it in the qform.
void restoreSkew(const Geometry& geometry, nifti_1_header& header) {
  constexpr double rounding = 0.005;  // degrees
  if (skewOf(geometry) >= rounding) setSform(inRas(matrixOf(geometry)), header);
}

// A matrix that the grid's file lacked is left out, unless the grid cannot do without it.
void restoreForms(const Geometry& geometry, const NiftiForms& forms, nifti_1_header& header) {
  const Eigen::Matrix4d matrix = matrixOf(geometry);
  const auto code = static_cast<int16_t>(std::max(forms.qformCode, forms.sformCode));
  if (code == 0 && !(matrix.isDiagonal(0) && matrix.diagonal().minCoeff() > 0)) return;
  const bool isSkewed = !itkTakesForOrthogonal(matrix.topRows<3>());
  header.qform_code = isSkewed && forms.qformCode == 0 ? code : static_cast<int16_t>(forms.qformCode);
  header.sform_code = isSkewed && forms.sformCode == 0 ? code : static_cast<int16_t>(forms.sformCode);
  if (!forms.toOther) return;
  Eigen::Matrix4d toOther = Eigen::Matrix4d::Identity();
  toOther.topRows<3>() = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>(forms.toOther->data());
  (forms.followsQform ? setSform : setQform)(inRas(toOther * matrix), header);
}

// The grid is in mm and seconds, unless it has ITK's numbers for a file that states others.
void setUnits(const Geometry& geometry, nifti_1_header& header) {
  const Geometry stated = statedFormOf(geometry);
  const int space = matrixOf(stated) == matrixOf(geometry) ? NIFTI_UNITS_MM : NIFTI_UNITS_UNKNOWN;
  int time = NIFTI_UNITS_UNKNOWN;
  double seconds = 1;
  const std::optional<TimeAxis> axis = tagsOf(geometry).time;
  if (axis && axis->axis == 3 && axis->secondsPerUnit && stated.spacing[3] == geometry.spacing[3]) {
    const std::optional<std::string_view> unit = timeUnitOf(*axis->secondsPerUnit);
    time = unit == "ms" ? NIFTI_UNITS_MSEC : unit == "us" ? NIFTI_UNITS_USEC : NIFTI_UNITS_SEC;
    if (time != NIFTI_UNITS_SEC) seconds = *axis->secondsPerUnit;
  }
  header.xyzt_units = static_cast<char>(space | time);
  header.toffset = static_cast<float>(geometry.origin[3] / seconds);
  if (geometry.dimension > 3) header.pixdim[4] = static_cast<float>(geometry.spacing[3] / seconds);
}

// ITK writes an image of one voxel in the same place, and its header then gets the true size.
std::string header(const ImageInfo& info, const Draft& draft, bool isPair) {
  ImageInfo oneVoxel = info;
  oneVoxel.geometry = withUnitDirections(info.geometry);
  oneVoxel.geometry.size.fill(1);
  oneVoxel.isColour = info.channels > 1 && !isPlanar(info);
  const Image probe(oneVoxel);
  std::ranges::fill(probe.bytes(), std::byte{});
  const auto path = draft.file(".nii");
  writeWithItk(probe, path, false);
  nifti_1_header header;
  std::string bytes = std::filesystem::exists(path) ? InputFile(path).text(0, sizeof(header)) : "";
  std::filesystem::remove(path);
  if (bytes.size() < sizeof(header)) throw Error("the header was not stored. Check that the disk has room.");

  std::memcpy(&header, bytes.data(), sizeof(header));
  for (int axis = 0; axis < info.geometry.dimension; ++axis)
    header.dim[axis + 1] = static_cast<int16_t>(info.geometry.size[axis]);
  setUnits(info.geometry, header);
  restoreSkew(info.geometry, header);
  if (const auto& forms = tagsOf(info.geometry).forms) restoreForms(info.geometry, *forms, header);
  if (isPair) {
    header.magic[1] = 'i';  // "n+1" becomes "ni1"
    header.vox_offset = 0;
  }
  std::memcpy(bytes.data(), &header, sizeof(header));
  return isPair ? bytes : bytes.append(extensionFlagSize, '\0');
}

}  // namespace

RawTarget startNifti(const ImageInfo& info, const Draft& draft, std::string_view ending) {
  if (ending == ".nii") return {draft.file(ending), header(info, draft, false), isPlanar(info)};
  writeFile(draft.file(".hdr"), {asBytes(header(info, draft, true))});
  return {draft.file(".img"), "", isPlanar(info)};
}

void writeCompressedNifti(const Image& image, const Draft& draft, std::string_view ending) {
  const Image stored = isPlanar(image.info()) ? channelsAsPlanes(image) : image;
  const bool isPair = ending != ".nii.gz";
  const std::string head = header(image.info(), draft, isPair);
  if (!isPair) return writeGzipFile(draft.file(ending), asBytes(head), stored.bytes());
  writeGzipFile(draft.file(".hdr.gz"), asBytes(head), {});
  writeGzipFile(draft.file(".img.gz"), {}, stored.bytes());
}

}  // namespace warpix
