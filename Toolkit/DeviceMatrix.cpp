#include "warpix/DeviceMatrix.h"

#include <cstring>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "OpenCL/Queue.h"
#include "Toolkit/Access.h"
#include "Toolkit/Numbers.h"

namespace warpix {

struct detail::MatrixState {
  Device device;
  MatrixShape shape;
  PixelType type;
  MatrixLayout layout;
  int64_t pitch = 0;
  Buffer elements{};
  bool awaitsZeros = true;
};

namespace {

using detail::Access;
using opencl::Rectangle;

std::string shapeTextOf(const MatrixShape& shape) {
  const std::string plane = fmt::format("{} rows and {} columns", shape.rows, shape.columns);
  return shape.slices == 1 ? plane : fmt::format("{} slices of {}", shape.slices, plane);
}

void checkShape(const MatrixShape& shape, PixelType type) {
  if (shape.rows < 0 || shape.columns < 0 || shape.slices < 0)
    throw Error("Nothing can have {}. Give 0 or more of each.", shapeTextOf(shape));
  if (!isAddressable(std::array{shape.rows, shape.columns, shape.slices}, bytesOf(type)))
    throw Error("A matrix of {} fits in no memory. Check its shape.", shapeTextOf(shape));
}

int64_t pitchOf(const detail::MatrixState& matrix) {
  if (matrix.layout == MatrixLayout::Packed) return matrix.shape.columns;
  constexpr size_t cacheLine = 64;
  const opencl::Queue* queue = backendOf(matrix.device).queue();
  const size_t alignment = queue != nullptr ? queue->device().alignment : cacheLine;
  return roundUp(matrix.shape.columns,
                 static_cast<int64_t>(std::max<size_t>(alignment / bytesOf(matrix.type), 1)));
}

// Where a box lies in an array, which `whole` names.
Rectangle::Side sideOf(const MatrixShape& box, const MatrixPlace& place, const MatrixShape& shape,
                       int64_t pitch, size_t bytesEach, const char* whole) {
  const auto fits = [](int64_t start, int64_t length, int64_t room) {
    return start >= 0 && start <= room - length;
  };
  if (!fits(place.row, box.rows, shape.rows) || !fits(place.column, box.columns, shape.columns) ||
      !fits(place.slice, box.slices, shape.slices)) {
    throw Error(
        "A rectangle of {} at row {}, column {} and slice {} does not fit in {} of {}. Move or shrink it.",
        shapeTextOf(box), place.row, place.column, place.slice, whole, shapeTextOf(shape));
  }
  return {((place.slice * shape.rows + place.row) * pitch + place.column) * bytesEach, pitch * bytesEach,
          shape.rows * pitch * bytesEach};
}

Rectangle rectangleOf(const DeviceMatrix& matrix, PixelType type, size_t hostBytes,
                      const RectangleCopy& copy) {
  if (type != matrix.type()) {
    throw Error("The matrix holds {}, and the host's values are {}. Give values of the matrix's type.",
                nameOf(matrix.type()), nameOf(type));
  }
  checkShape(copy.shape, type);
  checkShape(copy.hostShape, type);
  const size_t each = bytesOf(type);
  const MatrixShape& box = copy.shape;
  const Rectangle rectangle{
      {box.columns * each, static_cast<size_t>(box.rows), static_cast<size_t>(box.slices)},
      sideOf(box, copy.inMatrix, matrix.shape(), matrix.pitch(), each, "a matrix"),
      sideOf(box, copy.inHost, copy.hostShape, copy.hostShape.columns, each, "the host's array")};
  if (hostBytes != copy.hostShape.count() * each) {
    throw Error("The host's array has {} values, where {} need {}.", hostBytes / each,
                shapeTextOf(copy.hostShape), copy.hostShape.count());
  }
  return rectangle;
}

void copyRows(const opencl::Range& size, const std::byte* from, const Rectangle::Side& inFrom, std::byte* to,
              const Rectangle::Side& inTo) {
  for (size_t slice = 0; slice < size[2] && size[0] > 0; ++slice) {
    for (size_t row = 0; row < size[1]; ++row) {
      const auto start = [&](const Rectangle::Side& side) {
        return side.offset + slice * side.slicePitch + row * side.rowPitch;
      };
      std::memcpy(to + start(inTo), from + start(inFrom), size[0]);
    }
  }
}

}  // namespace

DeviceMatrix::DeviceMatrix(const Device& device, const MatrixShape& shape, PixelType type,
                           MatrixLayout layout)
    : state_(std::make_shared<detail::MatrixState>(detail::MatrixState{device, shape, type, layout})) {
  checkShape(shape, type);
  state_->pitch = pitchOf(*state_);
  state_->elements = backendOf(device).allocate(shape.slices * shape.rows * pitch() * bytesOf(type));
}

const Device& DeviceMatrix::device() const { return state_->device; }
const MatrixShape& DeviceMatrix::shape() const { return state_->shape; }
PixelType DeviceMatrix::type() const { return state_->type; }
int64_t DeviceMatrix::pitch() const { return state_->pitch; }

void DeviceMatrix::writeBytes(PixelType type, std::span<const std::byte> bytes, const RectangleCopy& copy) {
  const Rectangle box = rectangleOf(*this, type, bytes.size(), copy);
  const bool setsAll = copy.shape == shape() && pitch() == shape().columns;
  const Buffer elements = setsAll ? bufferToOverwrite(*this) : bufferOf(*this);
  if (opencl::Queue* queue = backendOf(device()).queue())
    return queue->write(*deviceBufferOf(elements), bytes.data(), box);
  copyRows(box.size, bytes.data(), box.onHost, elements.host<std::byte>(), box.inBuffer);
}

void DeviceMatrix::readBytes(PixelType type, std::span<std::byte> bytes, const RectangleCopy& copy) const {
  const Rectangle box = rectangleOf(*this, type, bytes.size(), copy);
  const Buffer elements = bufferOf(*this);
  if (opencl::Queue* queue = backendOf(device()).queue())
    return queue->read(*deviceBufferOf(elements), bytes.data(), box);
  copyRows(box.size, elements.host<std::byte>(), box.inBuffer, bytes.data(), box.onHost);
}

void DeviceMatrix::zero() { state_->awaitsZeros = true; }

void DeviceMatrix::moveTo(const Device& device) {
  if (device == state_->device) return;
  DeviceMatrix moved(device, shape(), type(), state_->layout);
  std::vector<std::byte> bytes(shape().count() * bytesOf(type()));
  readBytes(type(), bytes, {shape()});
  moved.writeBytes(type(), bytes, {shape()});
  *state_ = *moved.state_;
}

Buffer bufferOf(const DeviceMatrix& matrix) {
  if (Access::state(matrix).awaitsZeros) backendOf(matrix.device()).zero(Access::state(matrix).elements);
  return bufferToOverwrite(matrix);
}

Buffer bufferToOverwrite(const DeviceMatrix& matrix) {
  Access::state(matrix).awaitsZeros = false;
  return Access::state(matrix).elements;
}

}  // namespace warpix
