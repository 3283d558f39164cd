#include "Common/IO/ImageFile.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "Common/Base/MemoryLimits.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ImageStream.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"
#include "Common/IO/Writers.h"
#include "Common/Image/LabelMaps.h"
#include "Common/Image/Regions.h"
#include "Common/Image/Space.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool haveSamePixels(const Image& a, const Image& b) {
  return a.bytes().size() == b.bytes().size() &&
         std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

Image readOver(char filling, const fs::path& path, const ImageInfo& info) {
  Image image(info);
  std::memset(image.bytes().data(), filling, image.bytes().size());
  readPixelsWithItk(path, image);
  return image;
}

// A reader that runs out of data leaves the filling in place. True pixels may look like it, so a second
// reading over another filling decides.
Image readThroughItk(const fs::path& path, const ImageInfo& info) {
  // The filling touches every page, and the system would end the process for that.
  if (info.byteCount() > availableHostMemory()) throw std::bad_alloc();
  const std::string filling(8, '\xA5');
  Image image = readOver(filling[0], path, info);
  const std::string_view bytes(reinterpret_cast<const char*>(image.storage().get()), info.byteCount());
  const bool mayEndAnywhere = kindOf(path).ending == ".mhd";  // with a file for each slice
  const bool isSuspect =
      mayEndAnywhere || bytes.find(filling[0], bytes.size() - bytesOf(info.pixelType)) != std::string::npos ||
      bytes.find(filling) != std::string::npos;
  if (isSuspect && !haveSamePixels(image, readOver('\x5A', path, info))) {
    throw damagedFile("it has fewer pixels than its header calls for");
  }
  return image;
}

void renameNrrdDataFile(const Draft& draft, std::string_view ending) {
  const fs::path path = draft.file(ending);
  const std::string key = "\ndata file: ";
  const std::string drafted = key + draft.file("").filename().string();
  std::string header = InputFile(path).text();
  header.replace(header.find(drafted), drafted.size(), key + draft.finalName(""));
  fs::remove(path);
  writeFile(path, {asBytes(header)});
}

// Where the voxels lie for a reader. Nothing if they do not read back.
std::optional<Geometry> readBack(const fs::path& path, const Image& image, bool exactly) {
  try {
    const Image written = readImage(path);
    return !exactly || haveSamePixels(written, image) ? std::optional(written.geometry()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Empty if nothing that matters is lost.
std::string lostPartsOf(const Geometry& meant, const Geometry& read) {
  std::vector<std::string_view> parts;
  const auto compare = [&](std::string_view name, auto member) {
    Geometry changed = meant;
    changed.*member = read.*member;
    if (!liesLike(meant, changed)) parts.push_back(name);
  };
  compare("origin", &Geometry::origin);
  compare("spacing", &Geometry::spacing);
  compare("direction", &Geometry::direction);
  return fmt::format("{}", fmt::join(parts, " and "));
}

// DICOM stacks slices along the cross product of their axes. A volume that runs against it is stored from its
// far end, which keeps each voxel in its place.
Image inDicomOrder(const Image& image) {
  Geometry geometry = image.geometry();
  if (geometry.dimension < 3 || determinantOf(directionOf(geometry)) > 0) return image;
  const int64_t last = geometry.size[2] - 1;
  geometry.origin = geometry.cropped({.start = {0, 0, last}}).origin;
  for (PerAxis& row : geometry.direction) row[2] = -row[2];
  Image reversed(image.withGeometry(geometry).info());
  const size_t sliceBytes = image.bytes().size() / geometry.size[2];
  for (int64_t slice = 0; slice <= last; ++slice)
    std::memcpy(&reversed.bytes()[slice * sliceBytes], &image.bytes()[(last - slice) * sliceBytes],
                sliceBytes);
  return reversed;
}

// On a full disk some of ITK's writers keep silent, and those of JPEG, DICOM and HDF5 end the process.
// Returns the parts of the geometry that the file lacks.
std::string writeThroughItk(const Image& given, const Draft& draft, const FileKind& kind, bool compress) {
  const Image image = kind.format->name == "DICOM" ? inDicomOrder(given) : given;
  constexpr size_t headerRoom = 256 << 10;
  draft.requireRoom(image.bytes().size() + image.bytes().size() / 8 + headerRoom);
  writeWithItk(image, draft.file(kind.ending), compress);
  const std::optional<Geometry> read =
      readBack(draft.file(kind.ending), image, kind.format->readsBackExactly);
  if (!read) {
    throw Error("what was written does not read back. Check that the disk has room, or use .mha or .nii.gz.");
  }
  if (kind.ending == ".nhdr") renameNrrdDataFile(draft, kind.ending);
  return lostPartsOf(image.geometry(), *read);
}

ImageHeader headerOf(const fs::path& path) {
  if (isFolder(path)) return readDicomFolderHeader(path);
  if (InputFile(path).size() == 0) throw damagedFile("it is empty");
  if (kindOf(path).is("NIfTI")) return readNiftiHeader(path);
  requireWholeFile(path);
  ImageHeader header = readHeaderWithItk(path);
  if (!header.stored) requirePlausibleSize(path, header.info);
  return header;
}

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

ImageHeader readHeader(const fs::path& path) {
  ImageHeader header = naming("read", path, [&] { return headerOf(path); });
  for (std::string& warning : header.warnings) warning.insert(0, path.string() + ": ");
  return header;
}

ImageInfo readImageInfo(const fs::path& path) { return readHeader(path).info; }

Image readImage(const fs::path& path) {
  const ImageHeader header = readHeader(path);
  if (!header.slices.empty()) return naming("read", path, [&] { return readDicomFolderPixels(header); });
  if (!header.stored) return naming("read", path, [&] { return readThroughItk(path, header.info); });
  return namingPixelFile(path, *header.stored, [&] { return readStoredPixels(*header.stored, header.info); });
}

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

std::optional<std::string> writeImage(const Image& image, const fs::path& path, bool compress) {
  if (ImageStream::supports(path, compress)) {
    ImageStream stream(image.info(), path);
    stream.write(image, {});
    stream.commit();
    return std::nullopt;
  }
  if (isLossy(path) && image.info().channels == 1 && isLabelMap(Source(image))) checkKeepsLabels(path);
  std::string lost;
  naming("write", path, [&] {
    const FileKind kind = writableKind(image.info(), path);
    const Draft draft(path, kind.ending);
    switch (kind.format->writer) {  // clang-format off
      case Format::Writer::MetaImage: writeCompressedMetaImage(image, draft, kind.ending); break;
      case Format::Writer::Nifti: writeCompressedNifti(image, draft, kind.ending); break;
      case Format::Writer::Itk: lost = writeThroughItk(image, draft, kind, compress); break;
    }  // clang-format on
    draft.publish(kind.ending, path);
  });
  if (lost.empty()) return std::nullopt;
  return fmt::format(
      "{}: the format does not keep the image's {}, so other programs will misplace it. Use .mha, .nrrd or "
      ".nii.gz.",
      path.string(), lost);
}

void checkWritable(const ImageInfo& info, const fs::path& path) {
  naming("write", path, [&] {
    const FileKind kind = writableKind(info, path);
    if (!kind.format->isBuiltIn) requireItkWriter(fmt::format("image{}", kind.ending));
  });
}

void checkKeepsLabels(const fs::path& path) {
  if (!isLossy(path)) return;
  throw Error("Cannot write {}: {} is lossy, and would spoil a label map. Use .png, .tif or .nii.gz.",
              path.string(), kindOf(path).format->name);
}

bool canWrite(const ImageInfo& info, const fs::path& path) try {
  checkWritable(info, path);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace warpix
