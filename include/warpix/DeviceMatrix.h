#pragma once

#include <memory>
#include <span>
#include <vector>

#include "warpix/Device.h"
#include "warpix/ImageInfo.h"

namespace warpix {

namespace detail {
struct MatrixState;
}

// Columns run fastest in memory, then rows. Any of the three may be 0.
struct MatrixShape {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t slices = 1;

  int64_t count() const { return rows * columns * slices; }
  bool operator==(const MatrixShape&) const = default;
};

struct MatrixPlace {
  int64_t row = 0;
  int64_t column = 0;
  int64_t slice = 0;
};

// A box of this shape, copied between a place in the matrix and a place in a packed array on the host.
struct RectangleCopy {
  MatrixShape shape;
  MatrixPlace inMatrix{};
  MatrixPlace inHost{};
  MatrixShape hostShape = shape;
};

// Pitched rows each start at a multiple of the device's alignment.
enum class MatrixLayout { Packed, Pitched };

// A 2-D or 3-D array that is on the device alone, and starts as zeros. Copies share the elements.
class DeviceMatrix {
 public:
  DeviceMatrix(const Device& device, const MatrixShape& shape, PixelType type = PixelType::Float32,
               MatrixLayout layout = MatrixLayout::Packed);

  const Device& device() const;
  const MatrixShape& shape() const;
  PixelType type() const;
  // In elements: (row, column, slice) is at (slice * rows + row) * pitch + column.
  int64_t pitch() const;

  // T must be the matrix's type. The host's values are packed in either layout.
  template <class T>
  void write(std::span<const T> values, const RectangleCopy& copy) {
    writeBytes(pixelTypeOf<T>(), std::as_bytes(values), copy);
  }
  template <class T>
  void read(std::span<T> values, const RectangleCopy& copy) const {
    readBytes(pixelTypeOf<T>(), std::as_writable_bytes(values), copy);
  }

  template <class T>
  void write(const std::vector<T>& values) {
    write<T>(values, {shape()});
  }
  template <class T>
  std::vector<T> read() const {
    std::vector<T> values(shape().count());
    read<T>(values, {shape()});
    return values;
  }

  void zero();
  // With its copies. The pitch becomes that of the new device.
  void moveTo(const Device& device);

 private:
  friend detail::Access;
  void writeBytes(PixelType type, std::span<const std::byte> bytes, const RectangleCopy& copy);
  void readBytes(PixelType type, std::span<std::byte> bytes, const RectangleCopy& copy) const;

  std::shared_ptr<detail::MatrixState> state_;
};

}  // namespace warpix
