#include "Common/IO/Formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Common/Base/Words.h"
#include "Common/IO/NiftiPlace.h"
#include "Common/IO/Placement.h"

namespace warpix {
namespace {

const std::vector<Format>& formats() {
  using enum PixelType;
  using enum Format::Writer;
  // clang-format off
  static const std::vector<Format> all{
      {.name = "MetaImage", .endings = {".mha", ".mhd"}, .writer = MetaImage, .isBuiltIn = true},
      {.name = "NIfTI", .endings = {".nii", ".nii.gz", ".hdr", ".hdr.gz", ".img", ".img.gz"},
       .longestAxis = 32767, .writer = Nifti, .isBuiltIn = true},
      {.name = "NRRD", .endings = {".nrrd", ".nhdr"}, .writer = Nrrd, .isBuiltIn = true},
      {.name = "OME-TIFF", .endings = {".ome.tif", ".ome.tiff"},
       .types = {Int8, UInt8, Int16, UInt16, Int32, UInt32, Float32, Float64},
       .fewestAxes = 2, .mostAxes = 4, .writer = Tiff, .isBuiltIn = true},
      {.name = "TIFF", .endings = {".tif", ".tiff"}, .fewestAxes = 2, .mostAxes = 4, .writer = Tiff,
       .isBuiltIn = true},
      {.name = "OME-Zarr", .endings = {".ome.zarr", ".zarr"}, .fewestAxes = 2, .mostAxes = 4, .writer = Zarr,
       .isBuiltIn = true},
      {.name = "PNG", .endings = {".png"}, .types = {UInt8, UInt16}, .channels = {1, 2, 3, 4}, .mostAxes = 2},
      {.name = "JPEG", .endings = {".jpg", ".jpeg"}, .types = {UInt8}, .channels = {1, 3},
       .fewestAxes = 2, .mostAxes = 2, .longestAxis = 65500, .readsBackExactly = false, .isLossy = true},
      {.name = "BMP", .endings = {".bmp"}, .types = {UInt8}, .channels = {1, 3, 4},
       .fewestAxes = 2, .mostAxes = 2, .readsBackExactly = false},  // grey comes back as RGB
      {.name = "GIPL", .endings = {".gipl", ".gipl.gz"}, .types = {Int8, UInt8, Int16, UInt16, Float32, Float64},
       .channels = {1}, .mostAxes = 4, .longestAxis = 65535},
      {.name = "VTK", .endings = {".vtk"}, .mostAxes = 3},
      {.name = "MRC", .endings = {".mrc", ".rec"}, .types = {UInt8, Int16, UInt16, Float32}, .channels = {1, 3},
       .mostAxes = 3, .needsByteColour = true},
      {.name = "MINC", .endings = {".mnc", ".mnc2"},
       .types = {Int8, UInt8, Int16, UInt16, Int32, UInt32, Float32, Float64}, .mostAxes = 3},
      {.name = "DICOM", .endings = {".dcm", ".dicom"}, .types = {Int8, UInt8, Int16, UInt16, Int32, UInt32},
       .channels = {1, 3}, .fewestAxes = 2, .mostAxes = 3, .longestAxis = 65535, .needsByteColour = true},
      {.name = "HDF5", .endings = {".h5", ".hdf5"}},
      {.name = "JPEG 2000", .endings = {".jp2", ".j2k"}, .types = {UInt8, UInt16}, .channels = {1, 3},
       .fewestAxes = 2, .mostAxes = 2, .needsByteColour = true},
      {.name = "LSM", .endings = {".lsm"}, .types = {UInt8, UInt16}, .fewestAxes = 3, .mostAxes = 3},
      {.name = "Bio-Rad", .endings = {".pic"}, .types = {UInt8}, .channels = {1},
       .fewestAxes = 2, .mostAxes = 3, .longestAxis = 65535},
  };
  // clang-format on
  return all;
}

std::string usualEndings() {
  std::vector<std::string_view> endings;
  for (const Format& format : formats()) endings.push_back(format.endings.front());
  return fmt::format("{}", fmt::join(endings, " "));
}

template <class T>
bool allows(const std::vector<T>& choices, T value) {
  return choices.empty() || std::ranges::count(choices, value) > 0;
}

void requireCapacity(const Format& format, const ImageInfo& info) {
  const Geometry& geometry = info.geometry;
  if (!allows(format.types, info.pixelType)) {
    std::vector<std::string_view> names;
    names.reserve(format.types.size());
    for (const PixelType type : format.types) names.push_back(nameOf(type));
    throw Error("{} cannot hold {} pixels. Use .mha or .nrrd, or one of these pixel types: {}.", format.name,
                nameOf(info.pixelType), fmt::join(names, ", "));
  }
  const bool isByteColour = info.isColour && info.pixelType == PixelType::UInt8;
  if (!allows(format.channels, info.channels) ||
      (info.channels > 1 && format.needsByteColour && !isByteColour)) {
    throw Error("{} cannot hold {} channels of {}. Use .mha or .nrrd.", format.name, info.channels,
                nameOf(info.pixelType));
  }
  if (geometry.dimension < format.fewestAxes || geometry.dimension > format.mostAxes) {
    throw Error("{} cannot hold a {}-D image. Use .mha or .nrrd.", format.name, geometry.dimension);
  }
  if (std::ranges::max(geometry.size) > format.longestAxis) {
    throw Error("{} holds at most {} voxels along an axis, and the image has {}. Use .mha or .nrrd.",
                format.name, format.longestAxis, geometry.sizeText());
  }
}

void requireNiftiCapacity(const ImageInfo& info) {
  if (info.channels > 1 && info.geometry.dimension > 4) {
    throw Error("NIfTI cannot hold a 5-D image with several channels. Use .mha or .nrrd.");
  }
  if (const double skew = skewOf(info.geometry); skew > largestNiftiSkew) {
    throw Error(
        "the image's axes are {:.3g} degrees from right angles, and ITK would move them in NIfTI. Use .mha "
        "or .nrrd.",
        skew);
  }
}

void requireDicomCapacity(const ImageInfo& info) {
  using enum PixelType;
  if (info.geometry.dimension == 3 && !allows({UInt8, Int16, UInt16}, info.pixelType)) {
    throw Error("a 3-D DICOM file cannot hold {} pixels. Use .mha or .nrrd, or the pixel type short.",
                nameOf(info.pixelType));
  }
}

// These headers name their data file, in a syntax without escapes.
void requirePlainName(const std::string& name) {
  if (name.find_first_of("%\n\r") != std::string::npos || name.starts_with("LIST") || name.starts_with(' ')) {
    throw Error("readers would misread this name in the header. Use .mha or .nrrd, or a plainer name.");
  }
}

}  // namespace

FileKind kindOf(const std::filesystem::path& path) {
  const std::string name = lowerCase(withoutLastSlash(path).filename().string());
  for (const Format& format : formats()) {
    if (!path.has_filename() && format.writer != Format::Writer::Zarr) continue;
    for (const std::string_view ending : format.endings) {
      if (name.ends_with(ending)) return {&format, ending};
    }
  }
  return {};
}

std::filesystem::path withoutLastSlash(const std::filesystem::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

FileKind writableKind(const ImageInfo& info, const std::filesystem::path& path) {
  refuseUrl(path);
  const FileKind kind = kindOf(path);
  if (kind.format == nullptr) {
    throw Error("the name's ending is no image format that can be written. Use one of {}", usualEndings());
  }
  requireCapacity(*kind.format, info);
  if (kind.format->writer == Format::Writer::Nifti) requireNiftiCapacity(info);
  if (kind.format->name == "DICOM") requireDicomCapacity(info);
  if (kind.ending == ".mhd" || kind.ending == ".nhdr") requirePlainName(path.filename());
  return kind;
}

void refuseUrl(const std::filesystem::path& path) {
  // Python's paths lose the second slash.
  const std::string name = lowerCase(path.native());
  for (const char* scheme : {"http:/", "https:/", "ftp:/", "s3:/", "gs:/", "gcs:/", "az:/", "file:/"}) {
    if (name.starts_with(scheme))
      throw Error("it is a URL, and warpix takes local paths only. Copy the image, or mount its storage.");
  }
}

Error unrecognisedFile(const std::filesystem::path& path) {
  const Format* format = kindOf(path).format;
  if (format == nullptr) {
    return Error("it is in no known image format. Convert it, or give it its format's ending, such as {}",
                 usualEndings());
  }
  return Error("it has no valid {} header. Check that the ending suits the content, or export it again.",
               format->name);
}

}  // namespace warpix
