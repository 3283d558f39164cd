#include "Common/IO/ImageStream.h"

#include <stdexcept>

#include "Common/IO/PartWriter.h"
#include "Common/IO/Writers.h"
#include "Common/Image/Regions.h"

namespace warpix {

bool ImageStream::supports(const std::filesystem::path& path, bool compress) {
  const FileKind kind = kindOf(path);
  if (kind.format != nullptr && kind.format->writer == Format::Writer::Tiff) return true;
  if (kind.is("OME-Zarr")) return true;
  return kind.is("NIfTI") ? !kind.ending.ends_with(".gz") : kind.is("MetaImage") && !compress;
}

ImageStream::ImageStream(const ImageInfo& info, const std::filesystem::path& path,
                         const StreamOptions& options)
    : info_(info), path_(path) {
  naming("write", path, [&] {
    if (!supports(path, options.compresses))
      throw Error("its format is not written in parts. Use .mha, .nii or .ome.tif.");
    const FileKind kind = writableKind(info, path);
    writer_ = kind.format->writer == Format::Writer::Tiff ? tiffWriterOf(info, path, kind, options)
              : kind.is("OME-Zarr")                       ? zarrWriterOf(info, path, kind, options)
                                                          : rawWriterOf(info, path, kind);
  });
}

ImageStream::~ImageStream() = default;

Index ImageStream::tileShape() const { return writer_->tileShape(); }

void ImageStream::write(const Image& part, const Index& start) {
  requireInside({start, part.geometry().size}, info_.geometry.size);
  if (part.pixelType() != info_.pixelType || part.info().channels != info_.channels) {
    throw std::invalid_argument("A part must have the pixel type and channels of its image.");
  }
  naming("write", path_, [&] { writer_->write(part, start); });
}

std::optional<std::string> ImageStream::commit() {
  return warningOfLoss(naming("write", path_, [&] { return writer_->commit(); }), path_);
}

}  // namespace warpix
