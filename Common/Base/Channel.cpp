#include "Common/Base/Channel.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace warpix {

void Channel::send(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (done < 0 && errno != EINTR) throw Broken();
    if (done > 0) bytes = bytes.subspan(done);
  }
}

size_t Channel::receive(std::span<std::byte> target) const {
  while (true) {
    const ssize_t done = recv(socket_, target.data(), target.size(), 0);
    if (done > 0) return done;
    if (done == 0 || errno != EINTR) throw Broken();
  }
}

void Channel::write(std::span<const std::byte> bytes) {
  if (unsent_.size() + bytes.size() > bufferSize) flush();
  if (bytes.size() > bufferSize) return send(bytes);
  unsent_.insert(unsent_.end(), bytes.begin(), bytes.end());
}

void Channel::flush() {
  send(unsent_);
  unsent_.clear();
}

void Channel::read(std::span<std::byte> target) {
  flush();
  while (!target.empty()) {
    if (unread_.empty() && target.size() >= bufferSize) {
      target = target.subspan(receive(target));
      continue;
    }
    if (unread_.empty()) unread_ = std::span(received_).first(receive(received_));
    const size_t length = std::min(target.size(), unread_.size());
    std::memcpy(target.data(), unread_.data(), length);
    target = target.subspan(length);
    unread_ = unread_.subspan(length);
  }
}

void Channel::putOne(const std::string& text) {
  put(text.size());
  write(std::as_bytes(std::span(text)));
}

void Channel::takeOne(std::string& text) {
  text.clear();
  for (const auto length = next<size_t>(); text.size() < length;) {
    const size_t start = text.size();
    text.resize(start + std::min(length - start, bufferSize));
    read(std::as_writable_bytes(std::span(text).subspan(start)));
  }
}

void Channel::putOne(const ImageInfo& info) {
  const Geometry& grid = info.geometry;
  put(grid.dimension, grid.size, grid.spacing, grid.origin, grid.direction);
  put(info.pixelType, info.channels, info.isColour);
}

void Channel::takeOne(ImageInfo& info) {
  Geometry& grid = info.geometry;
  take(grid.dimension, grid.size, grid.spacing, grid.origin, grid.direction);
  take(info.pixelType, info.channels, info.isColour);
  if (grid.dimension < 1 || grid.dimension > maxAxes) throw Broken();
}

}  // namespace warpix
