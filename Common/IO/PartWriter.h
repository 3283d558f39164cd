#pragma once

#include "Common/IO/Formats.h"
#include "Common/IO/ImageStream.h"

namespace warpix {

// One format's side of an ImageStream, which checks the parts and adds the file's name to errors.
class PartWriter {
 public:
  virtual ~PartWriter() = default;

  virtual Index tileShape() const { return {1, 1, 1, 1, 1}; }
  // May be called from several threads at once. The part's pixels may change after the call.
  virtual void write(const Image& part, const Index& start) = 0;
  // Moves the output into place. Returns the parts of the geometry that it lacks: see lostPartsOf().
  virtual std::string commit() = 0;
};

// Uncompressed MetaImage and NIfTI.
std::unique_ptr<PartWriter> rawWriterOf(const ImageInfo& info, const std::filesystem::path& path,
                                        const FileKind& kind);
std::unique_ptr<PartWriter> tiffWriterOf(const ImageInfo& info, const std::filesystem::path& path,
                                         const FileKind& kind, const StreamOptions& options);
std::unique_ptr<PartWriter> zarrWriterOf(const ImageInfo& info, const std::filesystem::path& path,
                                         const FileKind& kind, const StreamOptions& options);

}  // namespace warpix
