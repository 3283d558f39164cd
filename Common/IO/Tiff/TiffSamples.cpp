#include "Common/IO/Tiff/TiffSamples.h"

#include <tiff.h>

#include <bit>
#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Image/PixelType.h"

namespace warpix {
namespace {

static_assert(std::endian::native == std::endian::little);

// libtiff turns samples of 16 and 24 bits to the host's order. Others are a stream from the highest bit down.
uint32_t bitsAt(const uint8_t* row, int64_t number, int bits) {
  const int64_t start = number * bits, end = start + bits;
  const bool isTurned = bits == 16 || bits == 24;
  uint64_t word = 0;
  for (int64_t byte = start / 8; byte * 8 < end; ++byte)
    word = isTurned ? word | uint64_t{row[byte]} << (byte * 8 - start) : word << 8 | row[byte];
  return word >> (-end & 7) & ((uint64_t{1} << bits) - 1);
}

// Half precision has 10 bits of fraction, and Adobe's 24-bit floats have 16.
float floatOf(uint32_t word, int bits) {
  const int fractionBits = bits == 16 ? 10 : 16, top = (1 << (bits - 1 - fractionBits)) - 1;
  const int exponent = static_cast<int>(word >> fractionBits) & top;
  const uint32_t one = 1U << fractionBits, fraction = word & (one - 1);
  float size = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : one + fraction),
                          exponent - top / 2 - fractionBits);
  if (exponent == top) size = fraction == 0 ? INFINITY : NAN;
  return word >> (bits - 1) != 0 ? -size : size;
}

template <class T>
T valueOf(uint32_t word, int bits) {
  if constexpr (std::is_floating_point_v<T>) return floatOf(word, bits);
  if constexpr (std::is_signed_v<T>)
    return static_cast<T>(static_cast<int32_t>(word << (32 - bits)) >> (32 - bits));
  return static_cast<T>(word);
}

}  // namespace

PixelType SampleKind::type() const {
  using enum PixelType;
  const bool isSigned = format == SAMPLEFORMAT_INT;
  if (format == SAMPLEFORMAT_IEEEFP) {
    if (bits == 16 || bits == 24 || bits == 32) return Float32;
    if (bits == 64) return Float64;
  } else if (format != SAMPLEFORMAT_COMPLEXINT && format != SAMPLEFORMAT_COMPLEXIEEEFP) {
    if (bits >= 1 && bits <= 8) return isSigned ? Int8 : UInt8;
    if (bits > 8 && bits <= 16) return isSigned ? Int16 : UInt16;
    if (bits > 16 && bits <= 32) return isSigned ? Int32 : UInt32;
    if (bits == 64) return isSigned ? Int64 : UInt64;
  } else {
    throw Error("its pixels are complex numbers. Export their magnitude, or each part as a channel.");
  }
  throw Error("no pixel type holds its samples of {} bits. Export it as integers or floats.", bits);
}

DecodedBytes widened(DecodedBytes rows, int64_t count, int64_t length, SampleKind kind) {
  if (kind.isPlain()) return rows;
  return visitPixelType(kind.type(), [&]<class T>(T) {
    auto wide = std::make_unique_for_overwrite<std::byte[]>(count * length * sizeof(T));
    T* target = reinterpret_cast<T*>(wide.get());
    for (int64_t row = 0; row < count; ++row) {
      const auto* source = reinterpret_cast<const uint8_t*>(&rows[row * kind.rowBytes(length)]);
      for (int64_t at = 0; at < length; ++at)
        *target++ = valueOf<T>(bitsAt(source, at, kind.bits), kind.bits);
    }
    return wide;
  });
}

void addUpRows(std::byte* rows, int64_t count, int64_t length, int samples, PixelType type) {
  visitPixelType(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      auto* values = reinterpret_cast<std::make_unsigned_t<T>*>(rows);
      for (int64_t row = 0; row < count; ++row, values += length) {
        for (int64_t at = samples; at < length; ++at) values[at] += values[at - samples];
      }
    }
  });
}

}  // namespace warpix
