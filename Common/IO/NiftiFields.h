#pragma once

// The bytes of a NIfTI-1, NIfTI-2 or Analyze header. All of this throws Error.

#include <filesystem>
#include <string>

#include "Common/IO/ImageHeader.h"
#include "Common/IO/NiftiPlace.h"

namespace warpix {

constexpr size_t extensionFlagSize = 4;

// What both versions of the header say, in the wider types of the second.
struct NiftiFields {
  std::filesystem::path headerFile{}, pixelFile{};
  size_t headerSize = 0;
  bool isBigEndian = false, isAnalyze = false, isCompressed = false;
  std::array<int64_t, 8> dim{};
  int dataType = 0, intent = 0;
  std::string intentName{};
  std::array<double, 2> intentParameters{};
  double pixelOffset = 0, slope = 1, intercept = 0;
  NiftiPlace place{};
  std::optional<double> analyzeUnit{};  // in mm
};

Error invalidNiftiHeader();

// The path names either file of a pair.
NiftiFields readNiftiFields(const std::filesystem::path& path);

// The first bytes after the header, which start with four that say whether extensions follow.
std::string niftiExtensionsOf(const NiftiFields& fields, size_t most);

ImageHeader niftiHeaderOf(const NiftiFields& fields);

}  // namespace warpix
