#pragma once

// Values as bytes, for another process of the same version or for a file of its own. Both classes take plain
// values, grids without their tags, and lists and optionals of what they take.

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "Common/Base/Error.h"
#include "warpix/Geometry.h"

namespace warpix {

// Its elements go in one piece.
template <class T>
concept PlainList = requires(T list) {
  list.capacity();
}
&&std::is_trivially_destructible_v<typename T::value_type>;

struct Packer {
  std::string bytes;

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_same_v<T, Geometry>) {
      (*this)(value.dimension, value.size, value.spacing, value.origin, value.direction);
    } else if constexpr (PlainList<T> || std::is_same_v<T, std::string_view>) {
      put(value.size());
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else if constexpr (requires { value.capacity(); }) {
      put(value.size());
      for (const auto& element : value) put(element);
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else {
      static_assert(std::is_trivially_destructible_v<T>);
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
};

// Throws Error if the bytes run out. A string_view that it fills points into them.
struct Unpacker {
  std::string_view bytes;

  template <class... T>
  void operator()(T&... values) {
    (take(values), ...);
  }

  template <class T>
  T next() {
    T value{};
    take(value);
    return value;
  }

 private:
  std::string_view cut(size_t length) {
    if (bytes.size() < length) throw Error("A block arrived damaged. Run the same warpix on all workers.");
    const std::string_view piece = bytes.substr(0, length);
    bytes.remove_prefix(length);
    return piece;
  }

  template <class T>
  void take(T& value) {
    if constexpr (std::is_same_v<T, Geometry>) {
      (*this)(value.dimension, value.size, value.spacing, value.origin, value.direction);
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
      value = cut(next<size_t>());
    } else if constexpr (requires { value.capacity(); }) {
      const auto count = next<size_t>();
      value.resize(std::min(count, bytes.size() + 1));
      if constexpr (PlainList<T>) {
        const std::string_view all = cut(value.size() * sizeof value[0]);
        std::ranges::copy(all, reinterpret_cast<char*>(value.data()));
      } else {
        for (auto& element : value) take(element);
      }
    } else if constexpr (requires { value.has_value(); }) {
      value = next<bool>() ? T(next<typename T::value_type>()) : std::nullopt;
    } else {
      std::memcpy(static_cast<void*>(&value), cut(sizeof value).data(), sizeof value);
    }
  }
};

}  // namespace warpix
