#include "Common/IO/ItkFile.h"

#include "Common/IO/Itk.h"

#include <itkMetaDataObject.h>
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>

#include <algorithm>
#include <fstream>
#include <mutex>

#include "Common/IO/ClassicLocale.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Component = itk::IOComponentEnum;
using Pixel = itk::IOPixelEnum;

// Holds the lock on ITK, and keeps its warnings off the console.
class ItkTurn {
 public:
  explicit ItkTurn(const char* fileToRead = nullptr) {
    itk::Object::SetGlobalWarningDisplay(false);
    fileInForeignReader = fileToRead;
  }
  ~ItkTurn() {
    fileInForeignReader = nullptr;
    itk::Object::SetGlobalWarningDisplay(showedWarnings_);
  }

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
  ClassicLocale locale_;
  bool showedWarnings_ = itk::Object::GetGlobalWarningDisplay();
};

// ITK's text on one line, without the "ITK ERROR: Class(0x...): " in front.
std::string causeOf(const itk::ExceptionObject& exception) {
  std::string cause = exception.GetDescription();
  const size_t end = cause.find("): ", cause.find("(0x"));
  if (end != std::string::npos) cause.erase(0, end + 3);
  std::ranges::replace(cause, '\n', ' ');
  cause.erase(cause.find_last_not_of(" .!") + 1);
  return cause;
}

ImageIOs builtInFormats() { return {itk::MetaImageIO::New(), itk::NiftiImageIO::New()}; }

ImageIOs formatsAddedBy(const char* function) {
  ImageIOs ios;
  reinterpret_cast<decltype(&warpixAddFormats)>(moduleFunction(function))(ios);
  return ios;
}

ImageIOs moduleFormats() { return formatsAddedBy("warpixAddFormats"); }
itk::ImageIOBase::Pointer dicomFormat() { return formatsAddedBy("warpixAddDicom").front(); }

itk::ImageIOBase::Pointer findFormat(const fs::path& path, bool (itk::ImageIOBase::*accepts)(const char*)) {
  const FileKind kind = kindOf(path);
  for (const auto formats : {builtInFormats, moduleFormats}) {
    for (const auto& io : formats()) {
      if (((*io).*accepts)(path.c_str())) return io;
    }
    if (kind.format != nullptr && kind.format->isBuiltIn) break;
  }
  return nullptr;
}

itk::ImageIOBase::Pointer opened(itk::ImageIOBase::Pointer io, const fs::path& path) {
  if (!io) throw unrecognisedFile(path);
  io->SetFileName(path);
  io->ReadImageInformation();
  return io;
}

itk::ImageIOBase::Pointer openForReading(const fs::path& path) {
  return opened(findFormat(path, &itk::ImageIOBase::CanReadFile), path);
}

itk::ImageIOBase::Pointer writerFor(const fs::path& path) {
  auto io = findFormat(path, &itk::ImageIOBase::CanWriteFile);
  if (!io) throw Error("this build of ITK does not write the format. Use .mha or .nii.gz.");
  return io;
}

// In the order of PixelType.
constexpr std::array components{Component::CHAR,  Component::UCHAR, Component::SHORT, Component::USHORT,
                                Component::INT,   Component::UINT,  Component::LONG,  Component::ULONG,
                                Component::FLOAT, Component::DOUBLE};

PixelType pixelTypeOf(Component component) {
  if (component == Component::LONGLONG) return PixelType::Int64;
  if (component == Component::ULONGLONG) return PixelType::UInt64;
  const auto found = std::ranges::find(components, component);
  if (found == components.end()) throw Error("its pixel type is unknown. Export it as integers or floats.");
  return static_cast<PixelType>(found - components.begin());
}

Geometry geometryOf(const itk::ImageIOBase& io) {
  Geometry geometry{.dimension = static_cast<int>(io.GetNumberOfDimensions())};
  if (geometry.dimension < 1 || geometry.dimension > maxAxes) {
    throw Error("it has {} axes. Export it with 1 to {}.", geometry.dimension, maxAxes);
  }
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    geometry.size[axis] = static_cast<int64_t>(io.GetDimensions(axis));
    geometry.spacing[axis] = io.GetSpacing(axis);
    geometry.origin[axis] = io.GetOrigin(axis);
    const std::vector<double> column = io.GetDirection(axis);
    for (int row = 0; row < geometry.dimension; ++row) geometry.direction[row][axis] = column.at(row);
  }
  return withPositiveSpacing(geometry);
}

bool isA(const itk::ImageIOBase& io, std::string_view className) { return io.GetNameOfClass() == className; }

ImageInfo infoOf(const itk::ImageIOBase& io) {
  ImageInfo info{geometryOf(io), pixelTypeOf(io.GetComponentType()),
                 static_cast<int>(io.GetNumberOfComponents())};
  // MetaImage has no mark for colour, ITK has none for grey with alpha, and TIFF marks any channels as RGB.
  const bool isMarked = io.GetPixelType() == Pixel::RGB || io.GetPixelType() == Pixel::RGBA;
  const bool isRgb =
      (info.channels == 3 || info.channels == 4) && (isMarked || info.pixelType == PixelType::UInt8);
  info.isColour = isRgb || (info.channels == 2 && isA(io, "PNGImageIO"));
  requireSoundHeader(info);
  return info;
}

void selectAllPixels(itk::ImageIOBase& io) {
  itk::ImageIORegion region(io.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis) {
    region.SetSize(axis, io.GetDimensions(axis));
  }
  io.SetIORegion(region);
}

Pixel pixelKindOf(const ImageInfo& info) {
  if (info.channels == 1) return Pixel::SCALAR;
  if (!info.isColour || info.channels == 2) return Pixel::VECTOR;
  return info.channels == 3 ? Pixel::RGB : Pixel::RGBA;
}

void describe(const ImageInfo& info, itk::ImageIOBase& io) {
  const Geometry& geometry = info.geometry;
  io.SetNumberOfDimensions(geometry.dimension);
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    io.SetDimensions(axis, geometry.size[axis]);
    io.SetSpacing(axis, geometry.spacing[axis]);
    io.SetOrigin(axis, geometry.origin[axis]);
    std::vector<double> column(geometry.dimension);
    for (int row = 0; row < geometry.dimension; ++row) column[row] = geometry.direction[row][axis];
    io.SetDirection(axis, column);
  }
  io.SetComponentType(components[static_cast<size_t>(info.pixelType)]);
  io.SetPixelType(pixelKindOf(info));
  io.SetNumberOfComponents(info.channels);
  selectAllPixels(io);
}

// A DICOM volume that claims no modality holds unsigned values, and an intercept that readers add. ITK takes
// that off only from floats.
Image storedWithIntercept(const Image& image, itk::ImageIOBase& io) {
  for (const auto& [tag, value] : {std::pair{"0028|0100", "16"},  // bits allocated
                                   {"0028|0101", "16"},           // bits stored
                                   {"0028|0102", "15"},           // high bit
                                   {"0028|0103", "0"},            // unsigned
                                   {"0028|1052", "-32768"},       // intercept
                                   {"0028|1053", "1"}}) {         // slope
    itk::EncapsulateMetaData<std::string>(io.GetMetaDataDictionary(), tag, value);
  }
  Image floats({image.geometry(), PixelType::Float32});
  std::ranges::copy(image.values<int16_t>(), floats.values<float>().begin());
  return floats;
}

// Kinds of MetaImage's ElementDataFile.
bool isLocal(std::string_view name) { return name == "LOCAL" || name == "Local" || name == "local"; }
bool isFilePerSlice(std::string_view name) {
  return name.starts_with("LIST") || name.find('%') != std::string::npos;
}

// The file in which a VTK or MetaImage image has its pixels as text, if it has.
std::optional<fs::path> textFileOf(itk::ImageIOBase& io, const fs::path& path) {
  if (io.GetFileType() != itk::IOFileEnum::ASCII) return std::nullopt;
  if (isA(io, "VTKImageIO")) return path;
  auto* meta = dynamic_cast<itk::MetaImageIO*>(&io);
  if (meta == nullptr) return std::nullopt;
  const std::string name = meta->GetMetaImagePointer()->ElementDataFileName();
  if (isFilePerSlice(name)) return std::nullopt;
  return isLocal(name) ? path : path.parent_path() / name;
}

size_t metaHeaderLength(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  for (std::string line; std::getline(file >> std::ws, line) && !file.eof();) {
    if (line.starts_with("ElementDataFile")) return file.tellg();
  }
  throw damagedFile("no pixels follow the header");
}

std::optional<StoredPixels> storedPixelsOf(const MetaImage& meta, const fs::path& path, PixelType type) {
  int valueSize = 0;
  MET_SizeOfType(meta.ElementType(), &valueSize);
  if (!meta.BinaryData() || static_cast<size_t>(valueSize) != bytesOf(type)) return std::nullopt;

  StoredPixels stored{.file = path, .isCompressed = meta.CompressedData(), .type = type};
  stored.isBigEndian = meta.BinaryDataByteOrderMSB();
  const std::string name = meta.ElementDataFileName();
  if (isLocal(name)) {
    stored.start = metaHeaderLength(path);
  } else if (isFilePerSlice(name)) {
    return std::nullopt;
  } else {
    stored.file = path.parent_path() / name;
    for (const char* ending : {".gz", ".Z"}) {  // which ITK tries too
      const fs::path packed = stored.file.string() + ending;
      if (fs::exists(stored.file) || !fs::exists(packed)) continue;
      stored.file = packed;
      stored.isCompressed = true;
    }
  }
  if (meta.HeaderSize() > 0) stored.start = meta.HeaderSize();
  if (meta.HeaderSize() == -1 && !stored.isCompressed) stored.start.reset();
  return stored;
}

void readPixels(itk::ImageIOBase& io, const Image& target) {
  if (static_cast<size_t>(io.GetImageSizeInBytes()) != target.bytes().size()) {
    throw damagedFile("it changed while it was read");
  }
  selectAllPixels(io);
  io.Read(target.bytes().data());
}

void requireSoundJpeg(const fs::path& path, bool readsPixels) {
  if (InputFile(path).text(0, 2) != "\xFF\xD8") return;
  std::string symptom;
  reinterpret_cast<decltype(&warpixCheckJpeg)>(moduleFunction("warpixCheckJpeg"))(path.c_str(), readsPixels,
                                                                                  symptom);
  if (!symptom.empty()) throw damagedFile(symptom);
}

Error unreadable(std::string_view cause) {
  return Error("{}. The file is damaged or of a kind that ITK does not read; copy or export it again.",
               cause);
}

auto reading(const fs::path& path, auto work) try {
  const ItkTurn turn(path.c_str());
  return work();
} catch (const itk::ExceptionObject& exception) {
  throw unreadable(causeOf(exception));
} catch (const Error&) {
  throw;
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& problem) {
  throw unreadable(problem.what());
} catch (...) {  // HDF5 and GDCM throw types of their own
  throw unreadable("its data cannot be decoded");
}

}  // namespace

ImageHeader readHeaderWithItk(const fs::path& path) {
  requireSoundJpeg(path, false);
  return reading(path, [&] {
    const auto io = openForReading(path);
    ImageHeader header{infoOf(*io), std::nullopt};
    if (auto* meta = dynamic_cast<itk::MetaImageIO*>(io.GetPointer())) {
      header.stored = storedPixelsOf(*meta->GetMetaImagePointer(), path, header.info.pixelType);
    }
    return header;
  });
}

void readPixelsWithItk(const fs::path& path, const Image& target) {
  requireSoundJpeg(path, true);
  reading(path, [&] {
    const auto io = openForReading(path);
    if (const auto text = textFileOf(*io, path)) requireNumbersInText(*text, target.info().valueCount());
    readPixels(*io, target);
  });
}

DicomSlice readDicomSliceWithItk(const fs::path& path) {
  return reading(path, [&] {
    const auto io = opened(dicomFormat(), path);
    DicomSlice slice{path, infoOf(*io), {}};
    const itk::MetaDataDictionary& tags = io->GetMetaDataDictionary();
    for (const std::string& tag : tags.GetKeys()) itk::ExposeMetaData(tags, tag, slice.tags[tag]);
    return slice;
  });
}

void readDicomPixelsWithItk(const fs::path& path, const Image& target) {
  reading(path, [&] { readPixels(*opened(dicomFormat(), path), target); });
}

void writeWithItk(const Image& given, const fs::path& path, bool compress) try {
  const ItkTurn turn;
  const auto io = writerFor(path);
  const bool isSignedVolume =
      isA(*io, "GDCMImageIO") && given.geometry().dimension == 3 && given.pixelType() == PixelType::Int16;
  const Image image = isSignedVolume ? storedWithIntercept(given, *io) : given;
  describe(image.info(), *io);
  io->SetFileName(path);
  io->SetUseCompression(compress);
  io->Write(image.bytes().data());
} catch (const itk::ExceptionObject& exception) {
  throw Error("{}. Check that the disk has room, or use .mha or .nii.gz.", causeOf(exception));
}

void requireItkWriter(const fs::path& path) {
  const ItkTurn turn;
  writerFor(path);
}

}  // namespace warpix
