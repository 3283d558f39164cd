// The image readers that are warpix's own: NIfTI, NRRD, TIFF, decompression, and the walks through
// MetaImage, BMP and DICOM files. ITK's and GDCM's readers are not called.

#include <algorithm>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/MetaImageFile.h"
#include "Common/IO/Soundness.h"
#include "Common/IO/TextFile.h"
#include "Testing/Fuzz/Harness.h"

namespace warpix::fuzz {
namespace {

namespace fs = std::filesystem;

const ImageInfo grey{{.dimension = 2, .size = {3, 2, 1, 1, 1}}, PixelType::UInt8};

std::string written(const ImageInfo& info, const fs::path& name, bool compress = false) {
  const Image image(info);
  std::ranges::fill(image.bytes(), std::byte{7});
  writeImage(image, name, compress);
  return readBytes(name);
}

// 3 x 2 voxels of unsigned char, with only the fields that must be set.
std::string nifti2() {
  std::string bytes(550, '\0');
  const auto put = [&](size_t at, auto value) {
    std::copy_n(reinterpret_cast<const char*>(&value), sizeof value, &bytes[at]);
  };
  put(0, 540);
  bytes.replace(4, 8, std::string_view("n+2\0\r\n\032\n", 8));
  put(12, std::array<int16_t, 2>{2, 8});
  put(16, std::array<int64_t, 8>{2, 3, 2, 1, 1, 1, 1, 1});
  put(104, std::array<double, 4>{1, 1, 1, 1});
  put(168, int64_t{544});
  return bytes;
}

void tryImage(const fs::path& path) {
  mayRefuse([&] {
    const Source source = openImage(path);
    source.read({});
    source.read(source.info().geometry.whole());
  });
}

}  // namespace

std::vector<std::string> seeds() {
  const ImageInfo field{{.dimension = 3, .size = {2, 2, 2, 1, 1}}, PixelType::Float32, 3};
  std::vector files{nifti2(),
                    written(field, "seed.nii"),
                    written(field, "seed.nii.gz"),
                    written(grey, "seed.nrrd", true),
                    written(field, "seed.tif"),
                    written(field, "seed.ome.tif", true)};
  for (const char* name : {"seed.nii", "seed.hdr", "seed.nrrd", "seed.mha", "seed.bmp", "seed.dcm"})
    files.push_back(written(grey, name));
  return files;
}

void tryInput(std::string_view bytes) {
  // Of the walks, only BMP's goes by the name.
  const fs::path path = saved("image.bmp", bytes);
  mayRefuse([&] { requireWholeFile(path); });
  mayRefuse([&] { dicomContentOf(path); });
  mayRefuse([&] { checkedMetaHeaderLength(path); });
  mayRefuse([&] { requireNumbersInText(path, 2); });
  if (bytes.starts_with("NRRD")) return tryImage(saved("image.nrrd", bytes));
  if (bytes.starts_with("II") || bytes.starts_with("MM")) return tryImage(saved("image.tif", bytes));
  if (bytes.starts_with("\x1F\x8B")) return tryImage(saved("image.nii.gz", bytes));
  tryImage(saved("image.nii", bytes));
  saved("pair.img", bytes);
  tryImage(saved("pair.hdr", bytes));
}

}  // namespace warpix::fuzz
