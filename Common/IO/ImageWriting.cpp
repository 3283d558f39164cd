#include <fmt/format.h>

#include "Common/IO/Formats.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/IO/Writers.h"
#include "Common/IO/ZarrFolders.h"
#include "Common/Image/LabelMaps.h"

namespace warpix {

namespace fs = std::filesystem;

std::optional<std::string> writeImage(const Image& image, const fs::path& path, bool compress) {
  if (ImageStream::supports(path, compress)) {
    // Only formats with tiles have levels, for which it matters.
    const bool isRaw = kindOf(path).is("MetaImage") || kindOf(path).is("NIfTI");
    const bool keepsLabels = !isRaw && image.info().channels == 1 && isLabelMap(Source(image));
    ImageStream stream(image.info(), path, {compress, keepsLabels});
    stream.write(image, {});
    return stream.commit();
  }
  if (isLossy(path) && image.info().channels == 1 && isLabelMap(Source(image))) checkKeepsLabels(path);
  std::string lost;
  naming("write", path, [&] {
    const FileKind kind = writableKind(image.info(), path);
    const Draft draft(path, kind.ending);
    switch (kind.format->writer) {  // clang-format off
      case Format::Writer::MetaImage: writeCompressedMetaImage(image, draft, kind.ending); break;
      case Format::Writer::Nifti: writeCompressedNifti(image, draft, kind.ending); break;
      case Format::Writer::Nrrd: writeNrrd(image, draft, kind, compress); break;
      default: lost = writeThroughItk(image, draft, kind, compress); break;
    }  // clang-format on
    draft.publish(kind.ending, path);
  });
  return warningOfLoss(lost, path);
}

std::optional<std::string> warningOfLoss(std::string_view lost, const fs::path& path) {
  if (lost.empty()) return std::nullopt;
  return fmt::format(
      "{}: the format does not keep the image's {}, so other programs will misplace it. Use .mha, .nrrd or "
      ".nii.gz.",
      path.string(), lost);
}

void checkWritable(const ImageInfo& info, const fs::path& path) {
  naming("write", path, [&] {
    const FileKind kind = writableKind(info, path);
    if (!kind.format->isBuiltIn) requireModule();
    if (kind.is("OME-Zarr")) requireZarrLibrary();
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
