// The files that ITK or GDCM reads: MetaImage in this process, and all others in warpix_formats.so.

#include <Eigen/LU>

#include "Common/Base/MemoryLimits.h"
#include "Common/IO/Formats.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/ItkHeader.h"
#include "Common/IO/Soundness.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

Image readInModule(const fs::path& path, const ImageInfo& info) {
  // The readers touch every page, and the system would end a process for that.
  if (info.byteCount() > availableHostMemory()) throw std::bad_alloc();
  Image image(info);
  askModule({ModuleTask::ReadPixels, path, info.byteCount(), [&](Channel& channel) { channel.put(info); },
             [&](Channel& channel) { channel.read(image.bytes()); }});
  return image;
}

// MINC names a unit for each axis, in which that axis has its step and its start.
void heedMincUnits(const fs::path& path, ImageHeader& header) {
  const auto units = askModuleFor<std::vector<std::string>>(ModuleTask::ReadMincUnits, path);
  Geometry& grid = header.info.geometry;
  header.tags.itk = grid;
  Eigen::Matrix3d axes;
  for (int row = 0; row < 3; ++row) axes.row(row) = Eigen::Vector3d(grid.direction[row].data());
  Eigen::Map<Eigen::Vector3d> origin(grid.origin.data());
  const Eigen::Vector3d starts = axes.inverse() * origin;
  for (int axis = 0; axis < std::min<int>({3, grid.dimension, static_cast<int>(units.size())}); ++axis) {
    const double millimetres = millimetresPer(units[axis]).value_or(1);
    grid.spacing[axis] *= millimetres;
    origin += axes.col(axis) * starts[axis] * (millimetres - 1);
  }
}

}  // namespace

ImageHeader readForeignHeader(const fs::path& path, const ReadOptions& options) {
  const FileKind kind = kindOf(path);
  if (isFolder(path) || hasDicomMark(path)) return readDicomHeader(path, options);
  if (kind.is("MetaImage")) return readMetaImageHeader(path);
  if (kind.is("DICOM") && dicomContentOf(path) != DicomContent::NotDicom)
    return readDicomHeader(path, options);
  requireWholeFile(path);
  const auto found = askModuleFor<ItkHeader>(ModuleTask::ReadHeader, path);
  if (found.kind == ItkHeader::Kind::Dicom) return readDicomHeader(path, options);
  requireSoundHeader(found.info);
  ImageHeader header{.info = found.info,
                     .load = [path, info = found.info] { return readInModule(path, info); }};
  if (found.kind == ItkHeader::Kind::Minc) heedMincUnits(path, header);
  return header;
}

}  // namespace warpix
