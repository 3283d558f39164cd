#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

namespace warpix {

template <class T>
T valueAt(const char* source, std::endian order) {
  std::array<char, sizeof(T)> bytes;
  std::copy_n(source, sizeof(T), bytes.begin());
  if (order != std::endian::native) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

template <class T>
void appendValue(std::string& target, T value, std::endian order) {
  auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  if (order != std::endian::native) std::ranges::reverse(bytes);
  target.append(bytes.data(), bytes.size());
}

}  // namespace warpix
