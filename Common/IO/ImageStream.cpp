#include "Common/IO/ImageStream.h"

#include <stdexcept>

#include "Common/IO/Formats.h"
#include "Common/IO/StoredPixels.h"
#include "Common/IO/Writers.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {

struct ImageStream::Files {
  Files(const ImageInfo& info, const std::filesystem::path& path)
      : kind(writableKind(info, path)),
        draft(path, kind.ending),
        target((kind.is("NIfTI") ? startNifti : startMetaImage)(info, draft, kind.ending)),
        pixels(target.file) {
    pixels.reserve(target.header.size() + info.byteCount());
    pixels.write(0, asBytes(target.header));
  }

  // `start` is the place of the whole, counted from the first pixel.
  void writeRuns(Bytes bytes, const Runs& runs, size_t start) const {
    for (int64_t run = 0; run < runs.count(); ++run) {
      pixels.write(target.header.size() + start + runs.offset(run),
                   bytes.subspan(run * runs.length(), runs.length()));
    }
  }

  void writePlanes(const Image& part, const Index& start, const ImageInfo& info) const {
    forEachSmallPiece(part.info(), [&](const Region& piece) {
      const Image planes = channelsAsPlanes(crop(part, piece));
      const size_t planeBytes = planes.bytes().size() / info.channels;
      const Runs runs(shifted(piece, start), info.geometry.size, bytesOf(info.pixelType));
      for (int channel = 0; channel < info.channels; ++channel) {
        writeRuns(planes.bytes().subspan(channel * planeBytes, planeBytes), runs,
                  channel * (info.byteCount() / info.channels));
      }
    });
  }

  FileKind kind;
  Draft draft;
  RawTarget target;
  NewFile pixels;
};

bool ImageStream::supports(const std::filesystem::path& path, bool compress) {
  const FileKind kind = kindOf(path);
  return kind.is("NIfTI") ? !kind.ending.ends_with(".gz") : kind.is("MetaImage") && !compress;
}

ImageStream::ImageStream(const ImageInfo& info, const std::filesystem::path& path)
    : info_(info), path_(path) {
  naming("write", path, [&] {
    if (!supports(path, false)) throw Error("its format is not written in parts. Use .mha, .mhd or .nii.");
    files_ = std::make_unique<Files>(info, path);
  });
}

ImageStream::~ImageStream() = default;

void ImageStream::write(const Image& part, const Index& start) {
  const Region region{start, part.geometry().size};
  requireInside(region, info_.geometry.size);
  if (part.pixelType() != info_.pixelType || part.info().channels != info_.channels) {
    throw std::invalid_argument("A part must have the pixel type and channels of its image.");
  }
  naming("write", path_, [&] {
    if (files_->target.isPlanar) return files_->writePlanes(part, start, info_);
    const Runs runs(region, info_.geometry.size, bytesOf(info_.pixelType) * info_.channels);
    files_->writeRuns(part.bytes(), runs, 0);
  });
}

void ImageStream::commit() {
  naming("write", path_, [&] {
    files_->pixels.close();
    files_->draft.publish(files_->kind.ending, path_);
  });
}

}  // namespace warpix
