#include "Common/IO/Compression.h"

#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "Common/HostMemory.h"
#include "Common/Parallel.h"

namespace warpix {
namespace {

// Higher levels take much longer and save little on scans.
constexpr int compressionLevel = 2;

template <class T>
auto owned(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return std::unique_ptr<T, void (*)(T*)>(object, release);
}

libdeflate_result inflateInto(Bytes stream, std::span<std::byte> room, size_t needed) {
  const auto decompressor = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate =
      stream.front() == std::byte{0x1F} ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
  for (size_t filled = 0; filled < needed;) {
    size_t used = 0;
    size_t made = 0;
    const auto result = inflate(decompressor.get(), stream.data(), stream.size(), &room[filled],
                                room.size() - filled, &used, &made);
    if (result != LIBDEFLATE_SUCCESS) return result;
    stream = stream.subspan(used);
    filled += made;
  }
  return LIBDEFLATE_SUCCESS;
}

std::vector<std::byte> compressed(Bytes bytes, decltype(libdeflate_gzip_compress)* compress) {
  const auto compressor = owned(libdeflate_alloc_compressor(compressionLevel), libdeflate_free_compressor);
  const size_t bound = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());  // above zlib's
  const auto room = allocateHost(bound);
  return {room.get(), room.get() + compress(compressor.get(), bytes.data(), bytes.size(), room.get(), bound)};
}

}  // namespace

std::shared_ptr<std::byte> inflated(Bytes stream, size_t skip, size_t size) {
  constexpr size_t alignment = 64;
  constexpr size_t bestRatio = 1032;  // of the deflate format
  const size_t most = stream.size() * bestRatio;
  const size_t padding = (alignment - skip % alignment) % alignment;
  const size_t needed = skip + size;
  // A stream may hold more than its header describes, and can only be inflated whole.
  for (size_t room = needed; needed <= most && room < 2 * most; room *= 2) {
    const auto memory = allocateHost(padding + room);
    const auto result = inflateInto(stream, {memory.get() + padding, room}, needed);
    if (result == LIBDEFLATE_SUCCESS) return {memory, memory.get() + padding + skip};
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room >= 64 * needed) break;
  }
  throw damagedFile(fmt::format("its compressed data do not yield {} bytes of pixels", size));
}

std::vector<std::byte> zlibStream(Bytes bytes) { return compressed(bytes, libdeflate_zlib_compress); }

void writeGzipFile(const std::filesystem::path& path, Bytes header, Bytes body) {
  constexpr size_t pieceSize = 1 << 20;
  // The header shares a member with the first pixels, so a small image is a single member.
  const Bytes start = body.first(std::min(pieceSize, body.size()));
  std::vector<std::byte> first(header.begin(), header.end());
  first.insert(first.end(), start.begin(), start.end());

  std::vector<Bytes> pieces{first};
  for (size_t at = start.size(); at < body.size(); at += pieceSize) {
    pieces.push_back(body.subspan(at, std::min(pieceSize, body.size() - at)));
  }
  std::vector<std::vector<std::byte>> members(pieces.size());
  parallelFor(std::ssize(pieces), 1, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) members[at] = compressed(pieces[at], libdeflate_gzip_compress);
  });
  writeFile(path, {members.begin(), members.end()});
}

}  // namespace warpix
