#pragma once

// OME-Zarr, whose images are folders.

#include <filesystem>

namespace warpix {

struct ImageHeader;

// Whether it is a group or an array, whatever its name.
bool isZarrFolder(const std::filesystem::path& path);

// Needs no library.
ImageHeader readZarrHeader(const std::filesystem::path& folder);

// Throws Error unless nothing is there, or a result of warpix to which nothing was added.
void checkZarrReplaceable(const std::filesystem::path& output);

// Throws Error, with what to install, unless chunks can be read and written.
void requireZarrLibrary();

}  // namespace warpix
