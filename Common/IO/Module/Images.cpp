// The image formats that ITK reads and writes for the module.

#include "Common/IO/ItkImageIO.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <itkBMPImageIO.h>
#include <itkBioRadImageIO.h>
#include <itkBruker2dseqImageIO.h>
#include <itkGDCMImageIO.h>
#include <itkGE4ImageIO.h>
#include <itkGE5ImageIO.h>
#include <itkGiplImageIO.h>
#include <itkHDF5ImageIO.h>
#include <itkJPEG2000ImageIO.h>
#include <itkJPEGImageIO.h>
#include <itkLSMImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaDataObject.h>
#include <itkPNGImageIO.h>
#include <itkStimulateImageIO.h>
#include <itkVTKImageIO.h>

#include <cstring>

#include "Common/Base/Words.h"
#include "Common/IO/Compression.h"
#include "Common/IO/Formats.h"
#include "Common/IO/Module/Tasks.h"
#include "Common/IO/Soundness.h"

namespace warpix::formats {
namespace {

namespace fs = std::filesystem;

// The first that accepts a file reads it. The last ones look at little of a file. PNG and LSM are here to be
// written.
std::vector<ImageIO> allFormats() {
  return {itk::BMPImageIO::New(),       itk::JPEGImageIO::New(),   itk::PNGImageIO::New(),
          itk::LSMImageIO::New(),       itk::VTKImageIO::New(),    itk::GiplImageIO::New(),
          itk::MINCImageIO::New(),      itk::HDF5ImageIO::New(),   itk::MRCImageIO::New(),
          itk::JPEG2000ImageIO::New(),  itk::GDCMImageIO::New(),   itk::Bruker2dseqImageIO::New(),
          itk::StimulateImageIO::New(), itk::BioRadImageIO::New(), itk::GE4ImageIO::New(),
          itk::GE5ImageIO::New()};
}

ImageIO opened(const fs::path& path) {
  ImageIO io = openWithOneOf(allFormats(), path);
  if (!io) throw unrecognisedFile(path);
  return io;
}

ImageIO writerFor(const fs::path& path) {
  for (const ImageIO& io : allFormats()) {
    if (io->CanWriteFile(path.c_str())) return io;
  }
  throw Error("this build of ITK does not write the format. Use .mha or .nii.gz.");
}

bool noticesMissingPixels(const itk::ImageIOBase& io) {
  return isA(io, "JPEGImageIO") || isA(io, "HDF5ImageIO") || isA(io, "MINCImageIO");
}

// The most bytes of pixels that a byte of the format can stand for.
size_t bestRatioOf(const itk::ImageIOBase& io, const fs::path& path) {
  constexpr size_t ofText = 8;
  if (isA(io, "BMPImageIO") || kindOf(path).ending == ".gipl.gz") return bestDeflateRatio;
  return noticesMissingPixels(io) || isA(io, "JPEG2000ImageIO") ? bestCompression : ofText;
}

// Stimulate has its pixels in a file of their own, which its header need not name.
size_t storedBytesOf(const itk::ImageIOBase& io, const fs::path& path) {
  if (!isA(io, "StimulateImageIO")) return InputFile(path).size();
  constexpr std::string_view key = "stimFileName:";
  fs::path pixels = fs::path(path).replace_extension(".sdt");
  const std::string header = InputFile(path).text();
  if (const size_t at = header.find(key); at != std::string::npos)
    pixels = path.parent_path() / Words(header, at + key.size()).next();
  return isFile(pixels) ? fs::file_size(pixels) : 0;
}

// A reader that runs out of data leaves the filling in place. True pixels may look like it, so a second
// reading over another filling decides.
Image readOverFilling(const fs::path& path, const ImageInfo& info) {
  const auto readOver = [&](char filling) {
    Image image(info);
    std::memset(image.bytes().data(), filling, image.bytes().size());
    readPixels(*opened(path), image);
    return image;
  };
  const std::string filling(8, '\xA5');
  Image image = readOver(filling[0]);
  const std::string_view bytes(reinterpret_cast<const char*>(image.storage().get()), info.byteCount());
  const bool isSuspect =
      bytes.find(filling[0], bytes.size() - bytesOf(info.pixelType)) != std::string::npos ||
      memmem(bytes.data(), bytes.size(), filling.data(), filling.size()) != nullptr;
  if (isSuspect && std::memcmp(bytes.data(), readOver('\x5A').storage().get(), bytes.size()) != 0)
    throw damagedFile("it has fewer pixels than its header calls for");
  return image;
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

// ITK writes a single slice as a secondary capture, and gives that no place by itself.
void addPlace(const Geometry& grid, itk::ImageIOBase& io) {
  const auto& axes = grid.direction;
  const auto add = [&](const char* tag, const std::vector<double>& numbers) {
    const std::string text = fmt::format("{:.10g}", fmt::join(numbers, "\\"));
    itk::EncapsulateMetaData<std::string>(io.GetMetaDataDictionary(), tag, text);
  };
  add("0020|0032", {grid.origin[0], grid.origin[1], grid.origin[2]});
  add("0020|0037", {axes[0][0], axes[1][0], axes[2][0], axes[0][1], axes[1][1], axes[2][1]});
}

}  // namespace

ItkHeader readHeader(const fs::path& path) {
  requireSoundJpeg(path, false);
  const ImageIO io = opened(path);
  const ImageInfo info = infoOf(*io);
  if (isA(*io, "GDCMImageIO")) return {info, ItkHeader::Kind::Dicom};
  requirePlausibleSize(info, storedBytesOf(*io, path), bestRatioOf(*io, path));
  return {info, isA(*io, "MINCImageIO") ? ItkHeader::Kind::Minc : ItkHeader::Kind::Other};
}

Image readImage(const fs::path& path, const ImageInfo& info) {
  requireSoundJpeg(path, true);
  const ImageIO io = opened(path);
  if (isA(*io, "VTKImageIO") && io->GetFileType() == itk::IOFileEnum::ASCII)
    requireNumbersInText(path, info.valueCount());
  if (!noticesMissingPixels(*io)) return readOverFilling(path, info);
  Image image(info);
  readPixels(*io, image);
  return image;
}

void writeImage(const Image& image, const fs::path& path, bool compress) {
  const ImageIO io = writerFor(path);
  const bool isDicomVolume = isA(*io, "GDCMImageIO") && image.geometry().dimension == 3;
  const bool isSignedVolume = isDicomVolume && image.pixelType() == PixelType::Int16;
  if (isDicomVolume && image.geometry().size[2] == 1) addPlace(image.geometry(), *io);
  writeWith(*io, isSignedVolume ? storedWithIntercept(image, *io) : image, path, compress);
}

ImageInfo placeDicomAsItk(const fs::path& path) {
  const ImageIO io = itk::GDCMImageIO::New();
  io->SetFileName(path);
  io->ReadImageInformation();
  return infoOf(*io);
}

}  // namespace warpix::formats
