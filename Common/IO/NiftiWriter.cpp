#include <nifti/nifti1.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "Common/IO/Compression.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/Placement.h"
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

// ITK puts the axes at right angles. Its readers need that, and still find it in the qform.
void restoreSkew(const Geometry& geometry, nifti_1_header& header) {
  constexpr double rounding = 0.005;  // degrees
  if (skewOf(geometry) < rounding) return;
  const std::array rows{header.srow_x, header.srow_y, header.srow_z};
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis)
      rows[row][axis] =
          static_cast<float>((row < 2 ? -1 : 1) * geometry.direction[row][axis] * geometry.spacing[axis]);
  }
}

// ITK writes an image of one voxel in the same place, and its header then gets the true size.
std::string header(const ImageInfo& info, const Draft& draft, bool isPair) {
  constexpr size_t extensionFlagSize = 4;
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
  header.toffset = static_cast<float>(info.geometry.origin[3]);
  restoreSkew(info.geometry, header);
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
