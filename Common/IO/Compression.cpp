#include "Common/IO/Compression.h"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

// Higher levels take much longer and save little on scans.
constexpr int compressionLevel = 2;
constexpr size_t pieceSize = 1 << 20;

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
  const size_t bound =
      libdeflate_gzip_compress_bound(compressor.get(), bytes.size());  // above plain deflate's
  const auto room = allocateHost(bound);
  return {room.get(), room.get() + compress(compressor.get(), bytes.data(), bytes.size(), room.get(), bound)};
}

// Makes a whole deflate stream fit to be continued. Its last block loses its mark, and an empty stored block
// fills up the last byte. Only inflating finds where the blocks lie.
void leaveOpen(std::vector<std::byte>& deflated) {
  constexpr int unusedBits = 7, inLastBlock = 64, atBlockEnd = 128;
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::vector<Bytef> discarded(pieceSize + 1);
  stream.next_in = reinterpret_cast<Bytef*>(deflated.data());
  stream.avail_in = deflated.size();
  stream.next_out = discarded.data();
  stream.avail_out = discarded.size();

  size_t blockStart = 0, blockEnd = 0;  // in bits
  do {
    if (inflate(&stream, Z_BLOCK) != Z_OK || (stream.data_type & atBlockEnd) == 0) throw std::bad_alloc();
    blockStart = std::exchange(blockEnd, 8 * stream.total_in - (stream.data_type & unusedBits));
  } while ((stream.data_type & inLastBlock) == 0);
  deflated[blockStart / 8] &= ~(std::byte{1} << blockStart % 8);
  deflated.resize((blockEnd + 3 + 7) / 8);
  deflated.insert(deflated.end(), {std::byte{0}, std::byte{0}, std::byte{0xFF}, std::byte{0xFF}});
}

Error shortStream(size_t size) {
  return damagedFile(fmt::format("its compressed data do not yield {} bytes of pixels", size));
}

// libdeflate cannot work piece by piece, so this is zlib.
class Inflater {
 public:
  Inflater(const InputFile& file, size_t start) : file_(file), next_(start) {
    constexpr int gzipOrZlib = MAX_WBITS + 32;
    file.requireRange(start, 1);
    if (inflateInit2(&stream_, gzipOrZlib) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  // Whether a member has just ended with the right checksum.
  bool isBetweenMembers() const { return state_ == Z_STREAM_END; }
  bool isBroken() const { return state_ != Z_OK && state_ != Z_STREAM_END; }

  Bytes more() {
    if (isBetweenMembers()) inflateReset(&stream_);
    if (stream_.avail_in == 0) {
      input_.resize(std::min(input_.size(), file_.size() - next_));
      file_.read(next_, input_);
      next_ += input_.size();
      stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
      stream_.avail_in = input_.size();
    }
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = output_.size();
    state_ = inflate(&stream_, Z_NO_FLUSH);
    return Bytes(output_).first(output_.size() - stream_.avail_out);
  }

 private:
  const InputFile& file_;
  size_t next_;
  z_stream stream_{};
  int state_ = Z_OK;
  std::vector<std::byte> input_ = std::vector<std::byte>(pieceSize);
  std::vector<std::byte> output_ = std::vector<std::byte>(pieceSize);
};

// /tmp is often held in memory.
std::filesystem::path temporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
}

auto namingTemporaryFolder(auto work) try { return work(); } catch (const Error& problem) {
  throw Error("it has to be unpacked in {}: {} TMPDIR selects another.", temporaryFolder().string(),
              problem.what());
}

}  // namespace

std::shared_ptr<std::byte> inflated(Bytes stream, size_t skip, size_t size) {
  constexpr size_t alignment = 64;
  const size_t most = stream.size() * bestDeflateRatio;
  const size_t padding = (alignment - skip % alignment) % alignment;
  const size_t needed = skip + size;
  // A stream may hold more than its header describes, and can only be inflated whole.
  for (size_t room = needed; needed <= most && room < 2 * most; room *= 2) {
    auto memory = allocateHost(padding + room);
    const auto result = inflateInto(stream, {memory.get() + padding, room}, needed);
    if (result == LIBDEFLATE_SUCCESS) return {memory, memory.get() + padding + skip};
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room >= 64 * needed) break;
  }
  throw shortStream(size);
}

InputFile inflatedFile(const InputFile& file, size_t start, size_t skip, size_t size) {
  NewFile target = namingTemporaryFolder([] { return NewFile::temporaryIn(temporaryFolder()); });
  Inflater inflater(file, start);
  for (size_t made = 0; made < skip + size || !inflater.isBetweenMembers();) {
    const Bytes piece = inflater.more();
    if (inflater.isBroken()) throw shortStream(size);
    const size_t begin = std::max(made, skip), end = std::min(made + piece.size(), skip + size);
    if (begin < end) {
      namingTemporaryFolder([&] { target.write(begin - skip, piece.subspan(begin - made, end - begin)); });
    }
    made += piece.size();
  }
  return InputFile(std::move(target));
}

std::vector<std::vector<std::byte>> zlibStream(Bytes bytes) {
  const int64_t count = ceilDiv(std::ssize(bytes), pieceSize);
  std::vector<std::vector<std::byte>> pieces(count);
  parallelFor(count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) {
      const Bytes rest = bytes.subspan(at * pieceSize);
      pieces[at] = compressed(rest.first(std::min(pieceSize, rest.size())), libdeflate_deflate_compress);
      if (at + 1 < count) leaveOpen(pieces[at]);
    }
  });
  pieces.insert(pieces.begin(),
                std::vector{std::byte{0x78}, std::byte{0x5E}});  // a 32 KiB window, a fast level
  const uint32_t checksum = libdeflate_adler32(1, bytes.data(), bytes.size());
  for (const int shift : {24, 16, 8, 0}) pieces.back().push_back(static_cast<std::byte>(checksum >> shift));
  return pieces;
}

void writeGzipFile(const std::filesystem::path& path, Bytes header, Bytes body) {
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
