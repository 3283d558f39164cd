#include "Common/IO/Compression.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdlib>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr size_t pieceSize = 1 << 20;

// ISA-L asks for writable input too, and leaves it alone.
uint8_t* addressOf(Bytes bytes) { return reinterpret_cast<uint8_t*>(const_cast<std::byte*>(bytes.data())); }

// Unless it is the last, a piece ends on a whole byte and leaves its stream open for the next.
std::vector<std::byte> deflated(Bytes piece, uint16_t wrapper, bool isLast) {
  constexpr size_t mostGrowth = 1024;  // five bytes for each stored block, and the wrapper
  std::vector<std::byte> room(piece.size() + mostGrowth), tables(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 2;  // 3 takes twice as long, and saves little on scans
  stream->level_buf = addressOf(tables);
  stream->level_buf_size = tables.size();
  stream->gzip_flag = wrapper;
  stream->flush = isLast ? NO_FLUSH : FULL_FLUSH;
  stream->next_in = addressOf(piece);
  stream->avail_in = piece.size();
  stream->next_out = addressOf(room);
  stream->avail_out = room.size();
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw std::bad_alloc();
  return {room.begin(), room.begin() + stream->total_out};
}

// The first piece starts with `header`, so that a small image is a single gzip member.
std::vector<std::vector<std::byte>> deflatedPieces(Bytes header, Bytes body, uint16_t wrapper) {
  const int64_t count = std::max<int64_t>(ceilDiv(std::ssize(body), pieceSize), 1);
  std::vector<std::vector<std::byte>> pieces(count);
  parallelFor(count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) {
      Bytes piece = body.subspan(at * pieceSize, std::min(pieceSize, body.size() - at * pieceSize));
      if (at == 0) {
        pieces[0].assign(header.begin(), header.end());
        pieces[0].insert(pieces[0].end(), piece.begin(), piece.end());
        piece = pieces[0];
      }
      pieces[at] = deflated(piece, wrapper, wrapper == IGZIP_GZIP || at + 1 == count);
    }
  });
  return pieces;
}

}  // namespace

void inflatePieces(const InputFile& file, size_t start, size_t skip, size_t size,
                   const std::function<void(size_t, Bytes)>& take) {
  file.requireRange(start, 1);
  std::vector<std::byte> input(pieceSize / 8), output(pieceSize / 2);
  const auto stream = std::make_unique<inflate_state>();
  isal_inflate_init(stream.get());
  stream->crc_flag = file.text(start, 1) == "\x1F" ? ISAL_GZIP : ISAL_ZLIB;
  // A member may hold more than is wanted. It is read to its end, where the checksum is.
  for (size_t made = 0; made < skip + size || stream->block_state != ISAL_BLOCK_FINISH;) {
    if (stream->block_state == ISAL_BLOCK_FINISH) isal_inflate_reset(stream.get());
    // What is left of the input is read again, so that no member's header is split.
    input.resize(std::min(input.size(), file.size() - start));
    file.read(start, input);
    stream->next_in = addressOf(input);
    stream->avail_in = input.size();
    stream->next_out = addressOf(output);
    stream->avail_out = output.size();
    const bool isSound = isal_inflate(stream.get()) == ISAL_DECOMP_OK;
    const size_t used = input.size() - stream->avail_in, fresh = output.size() - stream->avail_out;
    if (!isSound || used + fresh == 0)
      throw damagedFile(fmt::format("its compressed data do not yield {} bytes of pixels", size));
    const size_t begin = std::max(made, skip), end = std::min(made + fresh, skip + size);
    if (begin < end) take(begin - skip, Bytes(output).subspan(begin - made, end - begin));
    start += used;
    made += fresh;
  }
}

InputFile inflatedFile(const InputFile& file, size_t start, size_t skip, size_t size) {
  NewFile target = namingTemporaryFolder([] { return NewFile::temporaryIn(temporaryFolder()); });
  inflatePieces(file, start, skip, size,
                [&](size_t at, Bytes piece) { namingTemporaryFolder([&] { target.write(at, piece); }); });
  return InputFile(std::move(target));
}

std::vector<std::vector<std::byte>> zlibStream(Bytes bytes) {
  auto pieces = deflatedPieces({}, bytes, IGZIP_DEFLATE);
  pieces.insert(pieces.begin(), {std::byte{0x78}, std::byte{0x5E}});  // a 32 KiB window, a fast level
  const uint32_t checksum = isal_adler32(1, addressOf(bytes), bytes.size());
  for (const int shift : {24, 16, 8, 0}) pieces.back().push_back(static_cast<std::byte>(checksum >> shift));
  return pieces;
}

std::vector<std::vector<std::byte>> gzipMember(Bytes bytes) {
  const Bytes header = asBytes({"\x1F\x8B\x08\0\0\0\0\0\0\x03", 10});  // deflated, without name or time
  auto pieces = deflatedPieces({}, bytes, IGZIP_DEFLATE);
  pieces.emplace(pieces.begin(), header.begin(), header.end());
  for (const uint64_t word : {uint64_t{crc32_gzip_refl(0, addressOf(bytes), bytes.size())}, bytes.size()}) {
    for (const int shift : {0, 8, 16, 24}) pieces.back().push_back(static_cast<std::byte>(word >> shift));
  }
  return pieces;
}

void writeGzipFile(const std::filesystem::path& path, Bytes header, Bytes body) {
  const auto members = deflatedPieces(header, body, IGZIP_GZIP);
  writeFile(path, {members.begin(), members.end()});
}

}  // namespace warpix
