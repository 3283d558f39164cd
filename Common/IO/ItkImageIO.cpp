#include "Common/IO/ItkImageIO.h"

#include <algorithm>

#include "Common/IO/Files.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Component = itk::IOComponentEnum;
using Pixel = itk::IOPixelEnum;

// ITK's text on one line, without the "ITK ERROR: Class(0x...): " in front.
std::string causeOf(const itk::ExceptionObject& exception) {
  std::string cause = exception.GetDescription();
  const size_t end = cause.find("): ", cause.find("(0x"));
  if (end != std::string::npos) cause.erase(0, end + 3);
  std::ranges::replace(cause, '\n', ' ');
  cause.erase(cause.find_last_not_of(" .!") + 1);
  return cause;
}

Error unreadable(std::string_view cause) {
  return Error("{}. The file is damaged or of a kind that ITK does not read; copy or export it again.",
               cause);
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

}  // namespace

ImageIO openWithOneOf(const std::vector<ImageIO>& formats, const fs::path& path) {
  for (const ImageIO& io : formats) {
    if (!io->CanReadFile(path.c_str())) continue;
    io->SetFileName(path);
    io->ReadImageInformation();
    return io;
  }
  return nullptr;
}

ImageInfo infoOf(const itk::ImageIOBase& io) {
  ImageInfo info{geometryOf(io), pixelTypeOf(io.GetComponentType()),
                 static_cast<int>(io.GetNumberOfComponents())};
  // MetaImage has no mark for colour.
  const bool isMarked = io.GetPixelType() == Pixel::RGB || io.GetPixelType() == Pixel::RGBA;
  info.isColour =
      (info.channels == 3 || info.channels == 4) && (isMarked || info.pixelType == PixelType::UInt8);
  requireSoundHeader(info);
  return info;
}

void readPixels(itk::ImageIOBase& io, const Image& target) {
  if (static_cast<size_t>(io.GetImageSizeInBytes()) != target.bytes().size()) {
    throw damagedFile("it changed while it was read");
  }
  selectAllPixels(io);
  io.Read(target.bytes().data());
}

void explainingItk(const std::function<void()>& work) try {
  work();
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

void writeWith(itk::ImageIOBase& io, const Image& image, const fs::path& path, bool compress) try {
  describe(image.info(), io);
  io.SetFileName(path);
  io.SetUseCompression(compress);
  io.Write(image.bytes().data());
} catch (const itk::ExceptionObject& exception) {
  throw Error("{}. Check that the disk has room, or use .mha or .nii.gz.", causeOf(exception));
}

}  // namespace warpix
