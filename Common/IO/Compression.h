#pragma once

#include <memory>
#include <vector>

#include "Common/IO/Files.h"

namespace warpix {

constexpr size_t bestDeflateRatio = 1032;

// Bytes [skip, skip + size) of what a gzip or zlib stream holds, aligned for any vector. Throws Error if the
// stream is short or damaged.
std::shared_ptr<std::byte> inflated(Bytes stream, size_t skip, size_t size);

// The same for the stream that begins at `start` in a file, in little memory. The bytes go to a nameless file
// in TMPDIR, or else in /var/tmp.
InputFile inflatedFile(const InputFile& file, size_t start, size_t skip, size_t size);

// One stream, in the pieces that were compressed in parallel.
std::vector<std::vector<std::byte>> zlibStream(Bytes bytes);

// Compresses pieces in parallel. Each is a gzip member, and members in a row are one gzip file (RFC 1952).
void writeGzipFile(const std::filesystem::path& path, Bytes header, Bytes body);

}  // namespace warpix
