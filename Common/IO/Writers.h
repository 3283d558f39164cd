#pragma once

// MetaImage, NIfTI and NRRD are written here: ITK's writers are slower, and keep silent about a full
// disk.

#include <optional>
#include <string_view>

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/Image/Image.h"

namespace warpix {

// The file that is to take uncompressed pixels.
struct RawTarget {
  std::filesystem::path file;
  std::string header;     // what precedes them there
  bool isPlanar = false;  // each channel is a whole image
};

// These two write a header that has a file of its own.
RawTarget startMetaImage(const ImageInfo& info, const Draft& draft, std::string_view ending);
RawTarget startNifti(const ImageInfo& info, const Draft& draft, std::string_view ending);

void writeCompressedMetaImage(const Image& image, const Draft& draft, std::string_view ending);
void writeCompressedNifti(const Image& image, const Draft& draft, std::string_view ending);
void writeNrrd(const Image& image, const Draft& draft, const FileKind& kind, bool compress);

// Returns the parts of the geometry that the file lacks, such as "origin and direction".
std::string writeThroughItk(const Image& given, const Draft& draft, const FileKind& kind, bool compress);
// The same, for a file that places the voxels as `read`. Empty if nothing that matters is lost.
std::string lostPartsOf(const Geometry& meant, const Geometry& read);
std::optional<std::string> warningOfLoss(std::string_view lost, const std::filesystem::path& path);

}  // namespace warpix
