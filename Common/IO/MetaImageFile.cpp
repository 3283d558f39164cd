#include "Common/IO/MetaImageFile.h"

#include <fmt/printf.h>

#include <algorithm>
#include <fstream>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Formats.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool isLocal(std::string_view name) { return name == "LOCAL" || name == "Local" || name == "local"; }

// The lines after the header name the files. "LIST 2D" gives the axes of each.
std::vector<std::string> listedNames(const fs::path& path, const MetaStorage& storage, const Geometry& grid) {
  int axes = leadingNumber<int>(Words(storage.dataFile, 4).next()).value_or(0);
  if (axes < 1 || axes > grid.dimension) axes = grid.dimension - 1;
  size_t count = 1;
  for (int axis = axes; axis < grid.dimension; ++axis) count *= grid.size[axis];
  const std::string text = InputFile(path).text(storage.headerLength);
  std::vector<std::string> names;
  for (std::string_view rest = text; !rest.empty() && names.size() < count;) {
    if (const std::string_view name = trimmed(takeLine(rest)); !name.empty()) names.emplace_back(name);
  }
  if (names.size() < count) throw damagedFile(fmt::format("it lists {} of {} files", names.size(), count));
  return names;
}

// Such as "slice%03d.raw 1 40 1", with the first number, the last and the step.
std::vector<std::string> patternedNames(const fs::path& path, std::string_view pattern, int64_t count) {
  std::vector<int> range;
  while (range.size() < 3) {
    const size_t blank = pattern.rfind(' ');
    const auto number = blank == std::string::npos ? std::nullopt : numberIn<int>(pattern.substr(blank + 1));
    if (!number) break;
    range.insert(range.begin(), *number);
    pattern = trimmed(pattern.substr(0, blank));
  }
  const size_t mark = pattern.find('%'), letter = pattern.find_first_not_of("0123456789.", mark + 1);
  if (letter > mark + 4 || std::string_view("diu").find(pattern[letter]) == std::string::npos ||
      pattern.rfind('%') != mark)
    throw damagedFile(fmt::format("{} is no pattern of numbered names", quotedWord(pattern)));
  const int64_t first = range.empty() ? 1 : range[0];
  int64_t step = range.size() == 3 ? range[2] : 1;
  if (range.size() == 2 && count > 1) step = (range[1] - first) / (count - 1);
  if (step == 0 || (range.size() > 1 && (range[1] - first) / step + 1 < count))
    throw damagedFile(fmt::format("its pattern names fewer than {} files", count));
  std::vector<std::string> names;
  do {  // as far as the first that is missing, which is reported later
    names.push_back(fmt::sprintf(pattern, first + step * std::ssize(names)));
  } while (std::ssize(names) < count && isThere(path.parent_path() / names.back()));
  return names;
}

StoredPixels storedIn(const fs::path& path, const std::string& name, const MetaStorage& storage) {
  StoredPixels stored{.file = isLocal(name) ? path : path.parent_path() / name,
                      .start = isLocal(name) ? storage.headerLength : 0,
                      .isCompressed = storage.isCompressed,
                      .isBigEndian = storage.isBigEndian,
                      .type = storage.type};
  for (const char* ending : {".gz", ".Z"}) {  // which ITK tries too
    const fs::path packed = stored.file.string() + ending;
    if (isThere(stored.file) || !isThere(packed)) continue;
    stored.file = packed;
    stored.isCompressed = true;
  }
  if (storage.skipped > 0) stored.start = storage.skipped;
  if (storage.skipped == -1 && !stored.isCompressed) stored.start.reset();
  return stored;
}

Image readTextPixels(const StoredPixels& stored, const ImageInfo& info) {
  const std::string text = InputFile(stored.file).text(stored.start.value_or(0));
  std::vector<double> numbers;
  for (Words words(text); const std::optional<double> number = numberIn(words.next());)
    numbers.push_back(*number);
  if (numbers.size() < info.valueCount())
    throw damagedFile(
        fmt::format("{} numbers where the header calls for {}", numbers.size(), info.valueCount()));
  const Image doubles({info.geometry, PixelType::Float64, info.channels});
  std::copy_n(numbers.begin(), info.valueCount(), doubles.values<double>().begin());
  return convertPixels(doubles, info.pixelType);
}

// Each file holds an equal part of the pixels.
Image readParts(const std::vector<StoredPixels>& parts, const ImageInfo& ofPart, const ImageInfo& info,
                bool isText) {
  Image image(info);
  std::byte* next = image.bytes().data();
  for (const StoredPixels& stored : parts) {
    const Image part = isText ? readTextPixels(stored, ofPart) : readStoredPixels(stored, ofPart);
    next = std::ranges::copy(part.bytes(), next).out;
  }
  return image;
}

}  // namespace

size_t checkedMetaHeaderLength(const fs::path& path) {
  constexpr size_t longestName = 254;  // of a key, and of what ITK keeps in a fixed array
  constexpr std::array<std::string_view, 6> names{
      "Comment", "AcquisitionDate", "ObjectType", "ObjectSubType", "Name", "AnatomicalOrientation"};
  std::ifstream file(path, std::ios::binary);
  bool hasAxes = false;
  for (std::string line; std::getline(file >> std::ws, line) && line.find('\0') == std::string::npos;) {
    const size_t mark = std::min(line.find_first_of("=:"), line.size());
    const std::string_view key = trimmed(std::string_view(line).substr(0, mark));
    const std::string_view value = trimmed(std::string_view(line).substr(std::min(mark + 1, line.size())));
    const bool isName = std::ranges::count(names, key) > 0;
    if (mark > longestName || (isName && (value.size() > longestName || mark == line.size())) ||
        trimmed(line).find('\r') != std::string::npos)
      throw damagedFile(fmt::format("its header has the line {}", quotedWord(line)));
    if (key == "NDims") {
      const double axes = numberIn(Words(value).next()).value_or(0);
      if (!(axes >= 1 && axes <= maxAxes))
        throw Error("it has {} axes. Export it with 1 to {}.", axes, maxAxes);
      hasAxes = true;
    }
    if (key == "ElementDataFile" && hasAxes)
      return file.eof() ? InputFile(path).size() : size_t(file.tellg());
  }
  throw unrecognisedFile(path);
}

ImageHeader metaImageHeader(const fs::path& path, const ImageInfo& info, const MetaStorage& storage) {
  const Geometry& grid = info.geometry;
  const bool isList = storage.dataFile.starts_with("LIST");
  const bool isPattern = !isList && storage.dataFile.find('%') != std::string::npos;
  if (!isList && !isPattern && !storage.isText) return {info, storedIn(path, storage.dataFile, storage)};

  const int64_t slices = grid.size[grid.dimension - 1];
  std::vector<std::string> names{storage.dataFile};
  if (isList) names = listedNames(path, storage, grid);
  if (isPattern) names = patternedNames(path, storage.dataFile, slices);
  ImageInfo ofPart = info;
  ofPart.geometry = {.dimension = 1,
                     .size = {grid.voxelCount() / (isPattern ? slices : std::ssize(names)), 1, 1, 1, 1}};
  std::vector<StoredPixels> parts;
  for (const std::string& name : names) {
    const StoredPixels& stored = parts.emplace_back(storedIn(path, name, storage));
    try {
      if (storage.isText) {
        InputFile(stored.file).requireRange(0, ofPart.valueCount());
      } else {
        requireStoredPixels(stored, ofPart);
      }
    } catch (const Error& problem) {
      throw Error("its pixels are in {}: {}", stored.file.string(), problem.what());
    }
  }
  return {.info = info,
          .load = [=, isText = storage.isText] { return readParts(parts, ofPart, info, isText); }};
}

}  // namespace warpix
