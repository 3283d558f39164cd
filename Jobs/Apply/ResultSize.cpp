#include "Jobs/Apply/ResultSize.h"

#include <algorithm>

#include "Common/Base/MemoryNeed.h"
#include "Common/IO/ImageStream.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> diskShortage(double bytes, const fs::path& path) {
  std::error_code absent;
  fs::path folder = fs::absolute(path).parent_path();
  while (folder.has_relative_path() && !fs::exists(folder, absent)) folder = folder.parent_path();
  const fs::space_info space = fs::space(folder, absent);
  const auto available = static_cast<double>(space.available);
  // Some network file systems report no room at all.
  if (space.capacity == 0 || bytes <= available) return std::nullopt;
  return fmt::format("takes {}, and its disk has {} free. Choose a disk with more room", byteText(bytes),
                     byteText(available));
}

}  // namespace

void checkResultSize(const ParameterMap& keys, const ImageInfo& result, const fs::path& path,
                     bool compresses) {
  double bytes = static_cast<double>(bytesOf(result.pixelType)) * result.channels;
  for (const int64_t length : result.geometry.size) bytes *= static_cast<double>(length);
  // Below that, the fault is not the key's. Nor is it where another image gives the grid.
  constexpr double ordinaryBytes = 1e9;
  if (bytes < ordinaryBytes) return;
  const std::vector<double> size = keys.list<double>("Size");
  if (size.size() < 2 || !std::equal(size.begin(), size.begin() + 2, result.geometry.size.begin())) return;
  std::optional<std::string> shortage;
  if (ImageStream::supports(path, compresses)) {
    shortage = diskShortage(bytes, path);
  } else if (const auto memory = memoryShortage(bytes)) {
    shortage = *memory + ". Write uncompressed .mha, .mhd or .nii, which go piece by piece";
  }
  if (!shortage) return;
  keys.reject("Size",
              fmt::format("is too large: {} {}, or lower Size and raise Spacing.", path.string(), *shortage));
}

}  // namespace warpix
