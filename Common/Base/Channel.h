#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "warpix/ImageInfo.h"

namespace warpix {

// Values to and from another process of the same build, over a stream socket.
class Channel {
 public:
  struct Broken : std::exception {};  // the other side has gone, or talks nonsense

  explicit Channel(int socket) : socket_(socket) {}

  // Small pieces wait for flush(), or for the next read.
  void write(std::span<const std::byte> bytes);
  void flush();
  void read(std::span<std::byte> target);

  template <class... T>
  void put(const T&... values) {
    (putOne(values), ...);
  }

  template <class... T>
  void take(T&... values) {
    (takeOne(values), ...);
  }

  template <class T>
  T next() {
    T value{};
    take(value);
    return value;
  }

 private:
  // A struct that is not plain lists its members with a static membersOf(self).
  template <class T>
  void putOne(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      write(std::as_bytes(std::span(&value, 1)));
    } else if constexpr (requires { T::membersOf(value); }) {
      std::apply([&](const auto&... members) { put(members...); }, T::membersOf(value));
    } else if constexpr (requires { value.second; }) {
      put(value.first, value.second);
    } else {
      put(value.size());
      for (const auto& element : value) put(element);
    }
  }

  // Containers grow with what arrives, and not by what is announced.
  template <class T>
  void takeOne(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      read(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (requires { T::membersOf(value); }) {
      std::apply([&](auto&... members) { take(members...); }, T::membersOf(value));
    } else {
      value.clear();
      for (auto left = next<size_t>(); left > 0; --left) {
        if constexpr (requires { typename T::key_type; }) {
          take(value[next<typename T::key_type>()]);
        } else {
          value.push_back(next<typename T::value_type>());
        }
      }
    }
  }

  void putOne(const std::string& text);
  void takeOne(std::string& text);
  void putOne(const ImageInfo& info);  // without its tags
  void takeOne(ImageInfo& info);

  void send(std::span<const std::byte> bytes) const;
  size_t receive(std::span<std::byte> target) const;

  static constexpr size_t bufferSize = 64 << 10;

  int socket_;
  std::vector<std::byte> unsent_;
  std::vector<std::byte> received_ = std::vector<std::byte>(bufferSize);
  std::span<std::byte> unread_;
};

}  // namespace warpix
