// The files that ITK reads, with the checks that its readers lack.

#include <cstring>

#include "Common/Base/MemoryLimits.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/Soundness.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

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

}  // namespace

ImageHeader readForeignHeader(const fs::path& path) {
  if (isFolder(path)) return readDicomFolderHeader(path);
  requireWholeFile(path);
  ImageHeader header = readHeaderWithItk(path);
  if (header.stored) return header;
  requirePlausibleSize(path, header.info);
  header.load = [path, info = header.info] { return readThroughItk(path, info); };
  return header;
}

}  // namespace warpix
