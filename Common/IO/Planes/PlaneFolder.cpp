// A folder of TIFF or PNG planes as a volume.

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/IO/Formats.h"
#include "Common/IO/Planes/PlaneNames.h"
#include "Common/IO/Planes/PlaneStack.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// A damaged slice counts, so that the reader of DICOM folders reports it.
bool isDicomImage(const fs::path& path) {
  if (!isFile(path)) return false;
  try {
    return dicomContentOf(path) == DicomContent::Pixels;
  } catch (const Error&) {
    return true;
  }
}

PlaneStack planeIn(const fs::path& file) try {
  std::optional<PlaneStack> plane = readPlaneFile(file, Standing::InFolder);
  if (!plane) throw unrecognisedFile(file);
  if (!plane->axes.empty())
    throw Error("it is a stack, not one plane. Name that file, or move it elsewhere.");
  return std::move(*plane);
} catch (const Error& problem) {
  throw Error("{}: {}", file.filename().string(), problem.what());
}

bool haveOnePixelSize(const VoxelSize& a, const VoxelSize& b) {
  const auto agree = [](std::optional<double> one, std::optional<double> other) {
    return !one || !other || std::abs(*one / *other - 1) < 1e-3;
  };
  return agree(a.x, b.x) && agree(a.y, b.y);
}

void requireAlike(const PlaneStack& plane, const PlaneStack& first) {
  const std::string name = plane.levels[0][0]->file.filename(),
                    firstName = first.levels[0][0]->file.filename();
  if (!plane.format().stacksWith(first.format()) || plane.channelPlanes != first.channelPlanes) {
    const auto textOf = [](const PlaneStack& own) {
      PlaneFormat format = own.format();
      format.samples *= own.channelPlanes;
      return format.text();
    };
    throw Error("its planes differ: {} has {}, and {} has {}. Give all one size and type.", firstName,
                textOf(first), name, textOf(plane));
  }
  if (!haveOnePixelSize(plane.voxelSize, first.voxelSize) || plane.calibration != first.calibration) {
    throw Error("{} and {} state different pixel sizes or scales of values. Save all planes with the same.",
                firstName, name);
  }
}

size_t commonLevelsOf(const std::vector<PlaneStack>& planes) {
  size_t count = 1;
  const auto hasNext = [&](const PlaneStack& plane) {
    return count < plane.levels.size() &&
           plane.levels[count][0]->format.stacksWith(planes[0].levels[count][0]->format);
  };
  while (std::ranges::all_of(planes, hasNext)) ++count;
  return count;
}

}  // namespace

std::optional<PlaneStack> readPlaneFolder(const fs::path& folder) {
  std::vector<std::string> names;
  std::vector<fs::path> others;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (entry.filename().native().starts_with('.') || isFolder(entry)) continue;
    const FileKind kind = kindOf(entry);
    if (kind.is("TIFF") || kind.is("OME-TIFF") || kind.is("PNG"))
      names.push_back(entry.filename());
    else
      others.push_back(entry);
  }
  if (names.empty() || std::ranges::any_of(others, isDicomImage)) return std::nullopt;

  PlaneOrder order = orderOfPlanes(names);
  std::vector<PlaneStack> planes(order.names.size());
  parallelFor(std::ssize(planes), 16, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) planes[at] = planeIn(folder / order.names[at]);
  });

  PlaneStack stack = planes[0];
  stack.levels.assign(commonLevelsOf(planes), {});
  stack.channelPlanes *= order.channels;
  const int64_t slices = std::ssize(planes) / order.channels;
  if (slices > 1 || order.channels == 1) stack.axes = {{slices}};
  stack.itk52Slices.clear();
  stack.warnings = std::move(order.warnings);
  for (const std::string& warning : planes[0].warnings)
    stack.warnings.push_back(order.names[0] + ": " + warning);
  for (const PlaneStack& plane : planes) {
    requireAlike(plane, planes[0]);
    for (size_t level = 0; level < stack.levels.size(); ++level)
      std::ranges::copy(plane.levels[level], std::back_inserter(stack.levels[level]));
  }
  return stack;
}

}  // namespace warpix
