#pragma once

#include <memory>
#include <vector>

#include "Common/IO/Files.h"

namespace warpix {

// Bytes [skip, skip + size) of what a gzip or zlib stream holds, aligned for any vector. Throws Error if the
// stream is short or damaged.
std::shared_ptr<std::byte> inflated(Bytes stream, size_t skip, size_t size);

std::vector<std::byte> zlibStream(Bytes bytes);

// Compresses pieces in parallel. Each is a gzip member, and members in a row are one gzip file (RFC 1952).
void writeGzipFile(const std::filesystem::path& path, Bytes header, Bytes body);

}  // namespace warpix
