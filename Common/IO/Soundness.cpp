#include "Common/IO/Soundness.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"

namespace warpix {
namespace {

constexpr size_t dicomStart = 132;  // after a free preamble and "DICM"

// Little-endian.
uint64_t numberAt(const InputFile& file, size_t offset, size_t width) {
  file.requireRange(offset, width);
  std::string bytes = file.text(offset, width);
  std::ranges::reverse(bytes);
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

void requireBmpRows(const InputFile& file) {
  const auto field = [&](size_t offset, size_t width) { return numberAt(file, offset, width); };
  const bool isOldest = field(14, 4) == 12;  // its sizes have 16 bits
  if (!isOldest && field(30, 4) != 0) return file.requireRange(field(10, 4), field(34, 4));  // compressed
  const uint64_t rowBits = isOldest ? field(18, 2) * field(24, 2) : field(18, 4) * field(28, 2);
  const uint64_t rows = isOldest ? field(20, 2) : std::llabs(static_cast<int32_t>(field(22, 4)));
  file.requireRange(field(10, 4), (rowBits + 31) / 32 * 4 * rows);
}

struct DicomElement {
  static constexpr uint64_t openEnded = 0xFFFFFFFF;

  uint64_t tag;  // the group in the upper 16 bits
  size_t start;  // of the value
  size_t length;
};

DicomElement dicomElementAt(const InputFile& file, size_t at, bool isImplicit) {
  const auto field = [&](size_t offset, size_t width) { return numberAt(file, at + offset, width); };
  const uint64_t group = field(0, 2);
  const uint64_t tag = group << 16 | field(2, 2);
  const std::string type = file.text(at + 4, 2);
  const bool isTyped = (group == 2 || !isImplicit) && group != 0xFFFE &&
                       std::ranges::all_of(type, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  if (!isTyped) return {tag, at + 8, field(4, 4)};
  const bool isLong =
      std::string_view("OB OD OF OL OV OW SQ SV UC UN UR UT UV").find(type) != std::string::npos;
  return isLong ? DicomElement{tag, at + 12, field(8, 4)} : DicomElement{tag, at + 8, field(6, 2)};
}

// What an element says of the number of bits in the pixels, or else 1.
double pixelFactorOf(const InputFile& file, const DicomElement& element) {
  constexpr uint64_t samples = 0x00280002, frames = 0x00280008, rows = 0x00280010, columns = 0x00280011,
                     bits = 0x00280100;
  const auto [tag, start, length] = element;
  if (tag == frames && length < 16) return std::strtod(file.text(start, length).c_str(), nullptr);
  if (length != 2 || (tag != samples && tag != rows && tag != columns && tag != bits)) return 1;
  const auto value = static_cast<double>(numberAt(file, start, 2));
  return tag == samples ? std::min(value, 2.0) : value;  // colours may be stored at half the resolution
}

// Steps through the elements to the end of the pixels. GDCM pads a file that is cut short.
bool hasDicomPixels(const InputFile& file, size_t first) {
  constexpr uint64_t transferSyntax = 0x00020010;
  constexpr uint64_t pixelGroup = 0x7FE0;
  constexpr uint64_t itemEnd = 0xFFFEE00D;
  constexpr uint64_t sequenceEnd = 0xFFFEE0DD;
  bool isImplicit = false;
  bool isInPixels = false;
  int depth = 0;
  double pixelBits = 1;
  for (size_t at = first; !isInPixels || depth > 0;) {
    const auto [tag, start, length] = dicomElementAt(file, at, isImplicit);
    const bool isOpen = length == DicomElement::openEnded;
    if (!isOpen) file.requireRange(start, length);
    if (tag == transferSyntax) {
      std::string syntax = file.text(start, length);
      syntax.erase(syntax.find_last_of("0123456789") + 1);
      if (syntax == "1.2.840.10008.1.2.2" || syntax == "1.2.840.10008.1.2.1.99")
        return true;  // big-endian, deflated
      isImplicit = syntax == "1.2.840.10008.1.2" || syntax == "1.2.840.113619.5.2";
    }
    if (depth == 0) pixelBits *= pixelFactorOf(file, {tag, start, length});
    if (depth == 0 && tag >> 16 == pixelGroup && (tag & 0xFFFF) >= 8) {
      isInPixels = true;
      if (!isOpen && static_cast<double>(length) < pixelBits / 8)
        throw damagedFile(
            fmt::format("{} bytes of pixels where the header calls for {}", length, pixelBits / 8));
    }
    if (isOpen) ++depth;
    if (tag == itemEnd || tag == sequenceEnd) depth = std::max(depth - 1, 0);
    at = isOpen ? start : start + length;
    if (at == file.size() && !isInPixels) return false;
  }
  return true;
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
  const InputFile file(path);
  if (kindOf(path).is("BMP") && file.text(0, 2) == "BM") requireBmpRows(file);
}

void requirePlausibleSize(const ImageInfo& info, size_t storedBytes, size_t bestRatio) {
  constexpr size_t harmless = size_t{64} << 20;
  if (info.byteCount() > harmless && info.byteCount() / bestRatio > storedBytes)
    throw damagedFile(fmt::format("{} bytes cannot hold {} voxels", storedBytes, info.geometry.sizeText()));
}

bool hasDicomMark(const std::filesystem::path& path) {
  const std::string start = InputFile(path).text(0, dicomStart);
  return start.size() == dicomStart && start.ends_with("DICM");
}

DicomContent dicomContentOf(const std::filesystem::path& path) {
  const InputFile file(path);
  const std::string start = file.text(0, dicomStart);
  // Old files have no preamble, and start with an early element of group 2 or 8.
  const bool isBare =
      start.size() == dicomStart && (start[0] == 2 || start[0] == 8) && start[1] == 0 && start[3] == 0;
  const bool isMarked = hasDicomMark(path);
  if (!isMarked && !isBare) return DicomContent::NotDicom;
  return hasDicomPixels(file, isMarked ? dicomStart : 0) ? DicomContent::Pixels : DicomContent::NoPixels;
}

void requireNumbersInText(const std::filesystem::path& path, size_t count) {
  std::ifstream file(path);
  size_t found = 0;
  for (std::string line; std::getline(file >> std::ws, line);) {
    if (line[0] >= 'A' && line[0] <= 'Z') continue;  // of the header
    std::istringstream words(line);
    words.imbue(std::locale::classic());
    for (double number = 0; words >> number;) ++found;
  }
  if (found < count) throw damagedFile(fmt::format("{} numbers where the header calls for {}", found, count));
}

}  // namespace warpix
