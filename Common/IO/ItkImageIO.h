#pragma once

// Between ITK's readers and writers and our images, for the library and for warpix_formats.so.

#include "Common/IO/Itk.h"

#include <filesystem>
#include <functional>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

using ImageIO = itk::ImageIOBase::Pointer;

inline bool isA(const itk::ImageIOBase& io, std::string_view className) {
  return io.GetNameOfClass() == className;
}

// The first of these that reads the file, with its header read. Null if there is none.
ImageIO openWithOneOf(const std::vector<ImageIO>& formats, const std::filesystem::path& path);
ImageInfo infoOf(const itk::ImageIOBase& io);
void readPixels(itk::ImageIOBase& io, const Image& target);

// Runs work that reads, and turns whatever the libraries throw into an Error.
void explainingItk(const std::function<void()>& work);

void writeWith(itk::ImageIOBase& io, const Image& image, const std::filesystem::path& path, bool compress);

}  // namespace warpix
