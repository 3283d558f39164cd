#pragma once

// The work behind each ModuleTask. These may throw anything, or not return.

#include <filesystem>
#include <string>
#include <vector>

#include "Common/IO/Dicom/DataSet.h"
#include "Common/IO/Files.h"
#include "Common/IO/ItkHeader.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/Image/Image.h"

namespace warpix::formats {

ItkHeader readHeader(const std::filesystem::path& path);
Image readImage(const std::filesystem::path& path, const ImageInfo& info);
void writeImage(const Image& image, const std::filesystem::path& path, bool compress);
ImageInfo placeDicomAsItk(const std::filesystem::path& path);

// Throws if libjpeg finds the file damaged, where ITK's reader would keep silent.
void requireSoundJpeg(const std::filesystem::path& path, bool readsPixels);

DicomDataSet readDicomTags(const std::filesystem::path& path);

struct DicomPixels {
  DicomSamples samples;
  Bytes bytes;
  std::shared_ptr<const void> owner;
};
DicomPixels readDicomPixels(const std::filesystem::path& path);

// Of those of x, y and z that the file has. Empty where it names none.
std::vector<std::string> readMincUnits(const std::filesystem::path& path);

ItkTransformRecords readHdf5Transforms(const std::filesystem::path& path);
// Gives the bytes of a file.
std::string encodeHdf5Transforms(const ItkTransformRecords& records);

}  // namespace warpix::formats
