#include "Common/IO/SeriesFile.h"

#include <algorithm>

#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/Planes/PlaneNames.h"
#include "Common/IO/ZarrFolders.h"
#include "Common/Image/ReadOptions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Planes that make a volume are read as one, like everywhere else.
std::optional<Source> volumeIn(const fs::path& folder, const std::vector<fs::path>& files,
                               const PlaneOrder& order, const ReadOptions& options) try {
  const auto isPlane = [](const fs::path& file) {
    return kindOf(file).is("TIFF") || kindOf(file).is("OME-TIFF") || kindOf(file).is("PNG");
  };
  if (!std::ranges::all_of(files, isPlane) && order.channels == 1) return std::nullopt;
  return openImage(folder, options);
} catch (const Error&) {
  if (order.channels > 1) throw;
  return std::nullopt;  // each file is then a frame, or says why not
}

}  // namespace

std::vector<fs::path> frameFilesIn(const fs::path& folder) {
  if (!isFolder(folder) || isZarrFolder(folder)) return {};
  std::vector<fs::path> files;
  for (const fs::path& entry : naming("read", folder, [&] { return fs::directory_iterator(folder); })) {
    const FileKind kind = kindOf(entry);
    if (kind.is("DICOM")) return {};
    const bool isImage = kind.format != nullptr ? !kind.ending.starts_with(".img")
                                                : lowerCase(entry.extension().string()) == ".svs";
    if (isImage && !entry.filename().native().starts_with('.')) files.push_back(entry);
  }
  return files;
}

FrameStack openSeries(const fs::path& path, const ReadOptions& options) {
  const std::vector<fs::path> files = frameFilesIn(path);
  if (files.empty()) return framesOf(openImage(path, options));
  std::vector<std::string> names(files.size());
  std::ranges::transform(files, names.begin(), [](const fs::path& file) { return file.filename().string(); });
  const PlaneOrder order = naming("read", path, [&] { return orderOfPlanes(names, LostPlanes::Allowed); });

  if (const std::optional<Source> volume = volumeIn(path, files, order, options)) {
    names.clear();
    for (size_t i = 0; i < order.names.size(); i += order.channels) names.push_back(path / order.names[i]);
    return framesOf(*volume, names);
  }
  // A voxel size may end with the distance of the frames.
  ReadOptions ofFrame = options;
  const auto axes = static_cast<size_t>(readImageInfo(path / order.names.front()).geometry.dimension);
  const bool hasDistance = options.voxelSize.size() == axes + 1;
  if (hasDistance) ofFrame.voxelSize.pop_back();
  std::vector<Source> frames;
  frames.reserve(order.names.size());
  for (const std::string& name : order.names) frames.push_back(openImage(path / name, ofFrame));
  std::vector<std::string> warnings = order.warnings;
  for (std::string& warning : warnings) warning.insert(0, path.string() + ": ");
  return stackOf(std::move(frames), path, hasDistance ? options.voxelSize.back() : 1, std::move(warnings));
}

}  // namespace warpix
