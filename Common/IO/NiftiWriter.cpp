#include <algorithm>
#include <cstring>

#include "Common/IO/Compression.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/Writers.h"

namespace warpix {
namespace {

// NIfTI's colour types have 8 bits. All other channels are stored as planes.
bool isPlanar(const ImageInfo& info) {
  return info.channels > 1 && !(info.isColour && info.pixelType == PixelType::UInt8 && info.channels >= 3);
}

// ITK writes an image of one voxel in the same place, and its header then gets the true size.
std::string header(const ImageInfo& info, const Draft& draft, bool isPair) {
  constexpr size_t headerSize = 348;
  constexpr size_t extensionFlagSize = 4;
  constexpr size_t firstSizeAt = 42;
  constexpr size_t dataOffsetAt = 108;
  constexpr size_t pairMagicAt = 345;

  ImageInfo oneVoxel = info;
  oneVoxel.geometry.size.fill(1);
  oneVoxel.isColour = info.channels > 1 && !isPlanar(info);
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

RawTarget startNifti(const ImageInfo& info, const Draft& draft, std::string_view ending) {
  if (ending == ".nii") return {draft.file(ending), header(info, draft, false), isPlanar(info)};
  writeFile(draft.file(".hdr"), {asBytes(header(info, draft, true))});
  return {draft.file(".img"), "", isPlanar(info)};
}

void writeCompressedNifti(const Image& image, const Draft& draft, std::string_view ending) {
  const Image stored = isPlanar(image.info()) ? planesOf(image) : image;
  const bool isPair = ending != ".nii.gz";
  const std::string head = header(image.info(), draft, isPair);
  if (!isPair) return writeGzipFile(draft.file(ending), asBytes(head), stored.bytes());
  writeGzipFile(draft.file(".hdr.gz"), asBytes(head), {});
  writeGzipFile(draft.file(".img.gz"), {}, stored.bytes());
}

}  // namespace warpix
