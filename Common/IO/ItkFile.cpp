#include "Common/IO/ItkFile.h"

#include "Common/IO/ItkImageIO.h"

#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>

#include <mutex>
#include <utility>

#include "Common/IO/ClassicLocale.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/MetaImageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Holds the lock on ITK, and keeps its warnings off the console.
class ItkTurn {
 public:
  ItkTurn() { itk::Object::SetGlobalWarningDisplay(false); }
  ~ItkTurn() { itk::Object::SetGlobalWarningDisplay(showedWarnings_); }

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
  ClassicLocale locale_;
  bool showedWarnings_ = itk::Object::GetGlobalWarningDisplay();
};

}  // namespace

ImageHeader readMetaImageHeader(const fs::path& path) {
  MetaStorage storage{.dataFile = {}, .headerLength = checkedMetaHeaderLength(path)};
  ImageInfo info;
  explainingItk([&] {
    const ItkTurn turn;
    const auto io = itk::MetaImageIO::New();
    if (!openWithOneOf({io}, path)) throw unrecognisedFile(path);
    info = infoOf(*io);
    const MetaImage& meta = *io->GetMetaImagePointer();
    int valueBytes = 0;
    MET_SizeOfType(meta.ElementType(), &valueBytes);
    if (!std::cmp_equal(valueBytes, bytesOf(info.pixelType)))
      throw Error("its pixel type is unknown. Export it as integers or floats.");
    storage.dataFile = meta.ElementDataFileName();
    storage.skipped = meta.HeaderSize();
    storage.type = info.pixelType;
    storage.isText = !meta.BinaryData();
    storage.isCompressed = meta.CompressedData();
    storage.isBigEndian = meta.BinaryDataByteOrderMSB();
  });
  return metaImageHeader(path, info, storage);
}

void writeWithItk(const Image& image, const fs::path& path, bool compress) {
  const ItkTurn turn;
  writeWith(*itk::NiftiImageIO::New(), image, path, compress);
}

}  // namespace warpix
