#include <algorithm>
#include <cstring>

#include "Common/IO/Compression.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/Writers.h"

namespace warpix {
namespace {

// ITK writes an image of one voxel in the same place, and its header then gets the true size.
std::string header(const ImageInfo& info, const Draft& draft, bool isPair) {
  constexpr size_t headerSize = 348;
  constexpr size_t extensionFlagSize = 4;
  constexpr size_t firstSizeAt = 42;
  constexpr size_t dataOffsetAt = 108;
  constexpr size_t pairMagicAt = 345;

  ImageInfo oneVoxel = info;
  oneVoxel.geometry.size.fill(1);
  const Image probe(oneVoxel);
  std::ranges::fill(probe.bytes(), std::byte{});
  const auto path = draft.file(".nii");
  writeWithItk(probe, path, false);
  std::string bytes = std::filesystem::exists(path) ? InputFile(path).text(0, headerSize) : "";
  std::filesystem::remove(path);
  if (bytes.size() < headerSize) throw Error("the header was not stored. Check that the disk has room.");

  for (int axis = 0; axis < info.geometry.dimension; ++axis) {
    const auto size = static_cast<int16_t>(info.geometry.size[axis]);
    std::memcpy(&bytes[firstSizeAt + axis * sizeof(size)], &size, sizeof(size));
  }
  if (!isPair) return bytes.append(extensionFlagSize, '\0');
  bytes[pairMagicAt] = 'i';  // "n+1" becomes "ni1"
  std::memset(&bytes[dataOffsetAt], 0, sizeof(float));
  return bytes;
}

}  // namespace

void writeNifti(const Image& image, const Draft& draft, std::string_view ending) {
  ImageInfo info = image.info();
  // NIfTI's colour types have 8 bits. All other channels are stored as planes.
  info.isColour = info.isColour && info.pixelType == PixelType::UInt8 && info.channels >= 3;
  const Image stored = info.channels == 1 || info.isColour ? image : planesOf(image);
  const bool isPair = !ending.starts_with(".nii");
  const std::string head = header(info, draft, isPair);

  const auto write = [&](const std::string& kind, Bytes first, Bytes rest) {
    if (ending.ends_with(".gz")) return writeGzipFile(draft.file(kind + ".gz"), first, rest);
    writeFile(draft.file(kind), {first, rest});
  };
  if (isPair) {
    write(".hdr", asBytes(head), {});
    write(".img", {}, stored.bytes());
  } else {
    write(".nii", asBytes(head), stored.bytes());
  }
}

}  // namespace warpix
