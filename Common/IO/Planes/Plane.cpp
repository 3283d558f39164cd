#include "Common/IO/Planes/Plane.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

// A constant size makes the copy one instruction.
void copyApart(const std::byte* from, int64_t fromStep, std::byte* to, int64_t toStep, int64_t count,
               auto bytes) {
  for (int64_t at = 0; at < count; ++at) std::memcpy(to + at * toStep, from + at * fromStep, bytes);
}

template <size_t size>
constexpr std::integral_constant<size_t, size> fixed;

}  // namespace

Rectangle Rectangle::within(const Rectangle& other) const {
  return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
          std::min(bottom, other.bottom)};
}

void copyPixels(const PixelView<const std::byte>& source, const Window& target, size_t bytes) {
  const Rectangle area = source.area.within(target.area);
  const bool isDense = source.columnStep == target.columnStep && std::cmp_equal(source.columnStep, bytes);
  for (int64_t row = area.top; row < area.bottom; ++row) {
    const std::byte* from = source.at(area.left, row);
    std::byte* to = target.at(area.left, row);
    const auto copy = [&](auto size) {
      copyApart(from, source.columnStep, to, target.columnStep, area.width(), size);
    };
    switch (isDense ? 0 : bytes) {  // clang-format off
      case 0: std::memcpy(to, from, area.width() * bytes); break;
      case 1: copy(fixed<1>); break;
      case 2: copy(fixed<2>); break;
      case 3: copy(fixed<3>); break;
      case 4: copy(fixed<4>); break;
      default: copy(bytes);
    }  // clang-format on
  }
}

void forEachReadOf(const Rectangle& area, int64_t pixelBytes, int64_t rowBytes,
                   const std::function<void(const Rectangle&, int64_t)>& read) {
  constexpr int64_t piece = 256 << 10, smallGap = 4096;
  const int64_t wanted = area.width() * pixelBytes;
  const int64_t rowsAtOnce = rowBytes - wanted > smallGap ? 1 : ceilDiv(piece, rowBytes);
  for (int64_t top = area.top; top < area.bottom; top += rowsAtOnce) {
    const Rectangle rows{area.left, top, area.right, std::min(top + rowsAtOnce, area.bottom)};
    read(rows, (rows.height() - 1) * rowBytes + wanted);
  }
}

bool PlaneFormat::stacksWith(const PlaneFormat& other) const {
  return uprightWidth() == other.uprightWidth() && uprightHeight() == other.uprightHeight() &&
         samples == other.samples && type == other.type && !palette == !other.palette;
}

std::string PlaneFormat::text() const {
  return fmt::format("{}x{} pixels of {}{}{}", uprightWidth(), uprightHeight(),
                     samples > 1 ? fmt::format("{} channels of ", samples) : "", nameOf(type),
                     palette ? " with a palette" : "");
}

}  // namespace warpix
