#pragma once

// One picture as a file stores it: a page of a TIFF file, or a PNG file.

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

class ChunkCache;

// In a plane's stored columns and rows.
struct Rectangle {
  int64_t left, top, right, bottom;  // the last two lie outside

  int64_t width() const { return right - left; }
  int64_t height() const { return bottom - top; }
  Rectangle within(const Rectangle& other) const;
  bool operator==(const Rectangle&) const = default;
};

// Pixels in memory. The steps are in bytes, and may be negative or 0.
template <class Byte>
struct PixelView {
  Rectangle area;
  Byte* first;
  int64_t columnStep, rowStep;

  Byte* at(int64_t column, int64_t row) const {
    return first + (column - area.left) * columnStep + (row - area.top) * rowStep;
  }
};
using Window = PixelView<std::byte>;

// Copies `bytes` of each pixel that the two share.
void copyPixels(const PixelView<const std::byte>& source, const Window& target, size_t bytes);

// Cuts an area of a stored array into rows that are best read at once, with the gaps between them: `size`
// bytes.
void forEachReadOf(const Rectangle& area, int64_t pixelBytes, int64_t rowBytes,
                   const std::function<void(const Rectangle& rows, int64_t size)>& read);

// As in TIFF: 1 has its first row at the top and its first column at the left, and 5 to 8 store columns as
// rows.
struct Orientation {
  int code = 1;

  bool isTransposed() const { return code >= 5; }
  bool reversesColumns() const { return code == 2 || code == 3 || code == 7 || code == 8; }
  bool reversesRows() const { return code == 3 || code == 4 || code == 6 || code == 7; }
};

struct PlaneFormat {
  int64_t width = 0, height = 0;  // as stored
  int samples = 1;
  PixelType type = PixelType::UInt8;
  Orientation orientation{};
  std::shared_ptr<const Image> palette{};  // a row of colours, which the one sample indexes

  int64_t pixelBytes() const { return samples * static_cast<int64_t>(bytesOf(type)); }
  int64_t uprightWidth() const { return orientation.isTransposed() ? height : width; }
  int64_t uprightHeight() const { return orientation.isTransposed() ? width : height; }
  bool stacksWith(const PlaneFormat& other) const;
  std::string text() const;  // such as "640x480 pixels of unsigned short"
};

constexpr int64_t shortStripBytes = 1 << 20;  // at most

class Plane {
 public:
  Plane(std::filesystem::path path, PlaneFormat own) : file(std::move(path)), format(std::move(own)) {}
  virtual ~Plane() = default;

  // Throws Error. May be called from several threads at once.
  virtual void read(const Window& window, ChunkCache& cache) const = 0;
  // Whether it is decoded in short strips, and so best read over its whole width.
  virtual bool hasShortStrips() const { return false; }

  const std::filesystem::path file;
  const PlaneFormat format;
};
using Planes = std::vector<std::shared_ptr<const Plane>>;

}  // namespace warpix
