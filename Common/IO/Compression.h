#pragma once

#include <functional>
#include <vector>

#include "Common/IO/Files.h"

namespace warpix {

constexpr size_t bestDeflateRatio = 1032;

auto namingTemporaryFolder(auto work) try { return work(); } catch (const Error& problem) {
  throw Error("it has to be unpacked in {}: {} TMPDIR selects another.", temporaryFolder().string(),
              problem.what());
}

// Hands on bytes [skip, skip + size) of the gzip or zlib stream that begins at `start` in a file, in small
// pieces, each with its offset from `skip`. Throws Error if the stream is short or damaged.
void inflatePieces(const InputFile& file, size_t start, size_t skip, size_t size,
                   const std::function<void(size_t, Bytes)>& take);

// The same bytes as a nameless file in the temporary folder.
InputFile inflatedFile(const InputFile& file, size_t start, size_t skip, size_t size);

// One stream, in the pieces that were compressed in parallel.
std::vector<std::vector<std::byte>> zlibStream(Bytes bytes);
std::vector<std::vector<std::byte>> gzipMember(Bytes bytes);

// Compresses pieces in parallel. Each is a gzip member, and members in a row are one gzip file (RFC 1952).
void writeGzipFile(const std::filesystem::path& path, Bytes header, Bytes body);

}  // namespace warpix
