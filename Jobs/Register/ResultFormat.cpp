#include "Jobs/Register/ResultFormat.h"

#include "Common/Base/Words.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/IO/ZarrFolders.h"
#include "Jobs/Apply/WarpFiles.h"

namespace warpix {
namespace {

// Best first.
std::vector<std::string> formatsLike(const std::string& image) {
  const auto endsIn = [name = lowerCase(image)](const std::string& ending) {
    return name.ends_with("." + ending);
  };
  if (isZarrFolder(image)) return {"ome.zarr"};
  if (endsIn("nii.gz")) return {"nii.gz", "nii"};
  for (const char* format : {"nii", "mhd", "nrrd", "nhdr", "tif", "tiff"}) {
    if (endsIn(format)) return {format};
  }
  if (endsIn("svs")) return {"ome.tif"};
  if (endsIn("png") || endsIn("jpg") || endsIn("jpeg") || endsIn("bmp")) return {"png", "tif"};
  if (endsIn("hdr") || endsIn("img") || endsIn("img.gz")) return {"nii.gz", "nii"};
  return {};
}

}  // namespace

std::string resultFormatLike(const std::string& image, const ImageInfo& result, size_t hostMemory) {
  for (const std::string& format : formatsLike(image)) {
    const std::string name = "result." + format;
    if (canWrite(result, name) && (ImageStream::supports(name, false) || fitsMemory(result, hostMemory / 2)))
      return format;
  }
  return "mha";  // holds any image
}

}  // namespace warpix
