#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ZarrFolders.h"
#include "Common/Image/ReadOptions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

ImageHeader headerOf(const fs::path& path, const ReadOptions& options) {
  refuseUrl(path);
  if (isZarrFolder(path)) return readZarrHeader(path);
  if (isFolder(path) && kindOf(path).is("OME-Zarr"))
    throw damagedFile("it has none of zarr.json, .zgroup and .zarray, of which the last two are hidden");
  if (!isFolder(path)) {
    if (InputFile(path).size() == 0) throw damagedFile("it is empty");
    if (kindOf(path).is("NIfTI")) return readNiftiHeader(path);
    if (kindOf(path).is("NRRD")) return readNrrdHeader(path);
  }
  if (std::optional<ImageHeader> picture = readPictureHeader(path, options)) return std::move(*picture);
  ImageHeader header = readForeignHeader(path, options);
  heedStatedGeometry(path, header);
  return header;
}

}  // namespace

ImageHeader readHeader(const fs::path& path, const ReadOptions& options) {
  ImageHeader header = naming("read", path, [&] { return headerOf(path, options); });
  header.info.geometry = tagged(header.info.geometry, header.tags);
  for (std::string& warning : header.warnings) warning.insert(0, path.string() + ": ");
  return header;
}

ImageInfo readImageInfo(const fs::path& path, const ReadOptions& options) {
  return withOptions(readHeader(path, options).info, options, path);
}

Image readImage(const fs::path& path, const ReadOptions& options) {
  const Source source = openImage(path, options);
  return source.read(source.info().geometry.whole());
}

}  // namespace warpix
