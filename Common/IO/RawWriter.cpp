#include "Common/IO/PartWriter.h"
#include "Common/IO/StoredPixels.h"
#include "Common/IO/Writers.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

class RawWriter final : public PartWriter {
 public:
  RawWriter(const ImageInfo& info, const std::filesystem::path& path, const FileKind& kind)
      : info_(info),
        path_(path),
        ending_(kind.ending),
        draft_(path, ending_),
        target_((kind.is("NIfTI") ? startNifti : startMetaImage)(info, draft_, ending_)),
        pixels_(target_.file) {
    pixels_.reserve(target_.header.size() + info.byteCount());
    pixels_.write(0, asBytes(target_.header));
  }

  void write(const Image& part, const Index& start) override {
    if (target_.isPlanar) return writePlanes(part, start);
    const size_t voxelBytes = bytesOf(info_.pixelType) * info_.channels;
    writeRuns(part.bytes(), Runs({start, part.geometry().size}, info_.geometry.size, voxelBytes), 0);
  }

  std::string commit() override {
    pixels_.close();
    draft_.publish(ending_, path_);
    return {};
  }

 private:
  // `start` is the place of the whole, counted from the first pixel.
  void writeRuns(Bytes bytes, const Runs& runs, size_t start) const {
    for (int64_t run = 0; run < runs.count(); ++run) {
      pixels_.write(target_.header.size() + start + runs.offset(run),
                    bytes.subspan(run * runs.length(), runs.length()));
    }
  }

  void writePlanes(const Image& part, const Index& start) const {
    forEachSmallPiece(part.info(), [&](const Region& piece) {
      const Image planes = channelsAsPlanes(crop(part, piece));
      const size_t planeBytes = planes.bytes().size() / info_.channels;
      const Runs runs(shifted(piece, start), info_.geometry.size, bytesOf(info_.pixelType));
      for (int channel = 0; channel < info_.channels; ++channel) {
        writeRuns(planes.bytes().subspan(channel * planeBytes, planeBytes), runs,
                  channel * (info_.byteCount() / info_.channels));
      }
    });
  }

  ImageInfo info_;
  std::filesystem::path path_;
  std::string_view ending_;
  Draft draft_;
  RawTarget target_;
  NewFile pixels_;
};

}  // namespace

std::unique_ptr<PartWriter> rawWriterOf(const ImageInfo& info, const std::filesystem::path& path,
                                        const FileKind& kind) {
  return std::make_unique<RawWriter>(info, path, kind);
}

}  // namespace warpix
