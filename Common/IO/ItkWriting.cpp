// Writing through ITK, with the checks that its writers lack.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "Common/IO/FormatsModule.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/Placement.h"
#include "Common/IO/StatedGeometry.h"
#include "Common/IO/Writers.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/Regions.h"
#include "Common/Image/Space.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Where the voxels lie for a reader. Nothing if they do not read back.
std::optional<Geometry> readBack(const fs::path& path, const Image& image, bool exactly) {
  try {
    const Image written = readImage(path);
    return !exactly || haveSamePixels(written, image) ? std::optional(written.geometry()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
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

void writeInModule(const Image& image, const fs::path& path, bool compress) {
  writeFile(path, {});  // with this process's umask, which may have changed since the module started
  askModule({ModuleTask::WriteImage, path, image.bytes().size(), [&](Channel& channel) {
               channel.put(image.info(), compress);
               channel.write(image.bytes());
             }});
}

}  // namespace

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

// On a full disk some of ITK's writers keep silent, and those of JPEG, DICOM and HDF5 abort.
std::string writeThroughItk(const Image& given, const Draft& draft, const FileKind& kind, bool compress) {
  const Image image = kind.format->name == "DICOM" ? inDicomOrder(given) : given;
  constexpr size_t headerRoom = 256 << 10;
  draft.requireRoom(image.bytes().size() + image.bytes().size() / 8 + headerRoom);
  writeInModule(image.withGeometry(inNumbersOf(kind, image.geometry())), draft.file(kind.ending), compress);
  const std::optional<Geometry> read =
      readBack(draft.file(kind.ending), image, kind.format->readsBackExactly);
  if (!read) {
    throw Error("what was written does not read back. Check that the disk has room, or use .mha or .nii.gz.");
  }
  const Geometry& meant = image.geometry();
  return lostPartsOf(meant, statedFormOf(meant) == meant ? *read : itkFormOf(*read));
}

}  // namespace warpix
