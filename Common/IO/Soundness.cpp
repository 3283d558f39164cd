#include "Common/IO/Soundness.h"

#include <Eigen/LU>
#include <cmath>
#include <set>

#include "Common/IO/Files.h"

namespace warpix {
namespace {

uint64_t numberIn(std::string_view bytes, bool isBigEndian) {
  uint64_t number = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    number = number << 8 | static_cast<uint8_t>(bytes[isBigEndian ? at : bytes.size() - 1 - at]);
  }
  return number;
}

uint64_t numberAt(const InputFile& file, size_t offset, size_t width, bool isBigEndian) {
  file.requireRange(offset, width);
  return numberIn(file.text(offset, width), isBigEndian);
}

// Each page's directory ends with the offset of the next. ITK takes a broken chain for a shorter stack.
void requireAllTiffPages(const InputFile& file, bool isBigEndian) {
  const bool isBigTiff = numberAt(file, 2, 2, isBigEndian) == 43;
  const size_t offsetWidth = isBigTiff ? 8 : 4;
  const size_t countWidth = isBigTiff ? 8 : 2;
  const size_t entryWidth = isBigTiff ? 20 : 12;
  std::set<size_t> seen;
  size_t page = numberAt(file, offsetWidth, offsetWidth, isBigEndian);
  while (page != 0 && seen.insert(page).second) {
    const size_t entries = numberAt(file, page, countWidth, isBigEndian);
    page = numberAt(file, page + countWidth + entries * entryWidth, offsetWidth, isBigEndian);
  }
}

// The segments before the scan are stepped over, because a thumbnail in them has an end mark of its own.
void requireJpegEnd(const InputFile& file) {
  constexpr uint64_t startOfScan = 0xFFDA;
  size_t at = 2;
  for (uint64_t mark = 0; (mark = numberAt(file, at, 2, true)) != startOfScan;) {
    const bool isSegment = mark > 0xFF00 && mark < 0xFFFF;
    at += isSegment ? 2 + numberAt(file, at + 2, 2, true) : 1;
  }
  if (file.text(at).find("\xFF\xD9") == std::string::npos) throw damagedFile("its end mark is missing");
}

}  // namespace

void requireSoundHeader(const ImageInfo& info) {
  const Geometry& geometry = info.geometry;
  double values = info.channels;
  Eigen::Matrix<double, maxAxes, maxAxes> direction;
  for (int axis = 0; axis < maxAxes; ++axis) {
    if (!std::isfinite(geometry.spacing[axis]) || geometry.spacing[axis] <= 0) {
      throw Error("the spacing of axis {} is {}. Give the header the true size of a voxel.", axis + 1,
                  geometry.spacing[axis]);
    }
    if (!std::isfinite(geometry.origin[axis])) throw Error("its origin is not finite. Correct the header.");
    values *= static_cast<double>(std::max<int64_t>(geometry.size[axis], 0));
    for (int row = 0; row < maxAxes; ++row) direction(row, axis) = geometry.direction[row][axis];
  }
  if (values < 1 || values > 0x1p50) {
    throw Error("its size, {} voxels of {} channels, is impossible. Correct the header.", geometry.sizeText(),
                info.channels);
  }
  if (!(std::abs(direction.determinant()) > 1e-6 * direction.colwise().norm().prod())) {
    throw Error("its direction matrix is singular. Give each axis a direction of its own in the header.");
  }
}

void requireWholeFile(const std::filesystem::path& path) {
  using namespace std::string_view_literals;
  const InputFile file(path);
  const std::string start = file.text(0, 1024);
  if (start.starts_with("II*\0"sv) || start.starts_with("II+\0"sv)) requireAllTiffPages(file, false);
  if (start.starts_with("MM\0*"sv) || start.starts_with("MM\0+"sv)) requireAllTiffPages(file, true);
  if (start.starts_with("\xFF\xD8\xFF")) requireJpegEnd(file);
}

}  // namespace warpix
