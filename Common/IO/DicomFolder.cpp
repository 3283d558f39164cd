#include <fmt/format.h>

#include <Eigen/Geometry>
#include <algorithm>

#include "Common/Base/Words.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ItkFile.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Eigen::Vector3d;

constexpr auto imageTypeTag = "0008|0008", descriptionTag = "0008|103e", seriesUidTag = "0020|000e",
               seriesNumberTag = "0020|0011", positionTag = "0020|0032", orientationTag = "0020|0037",
               pixelSpacingTag = "0028|0030";

std::string textOf(const DicomSlice& slice, const char* tag) {
  const auto found = slice.tags.find(tag);
  std::string text = found == slice.tags.end() ? "" : found->second;
  text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return text;
}

// Empty unless the tag holds just so many.
std::vector<double> numbersOf(const DicomSlice& slice, const char* tag, size_t count) {
  std::string text = textOf(slice, tag);
  std::ranges::replace(text, '\\', ' ');
  std::vector<double> numbers;
  for (Words words(text); const std::optional<double> number = numberIn(words.next());)
    numbers.push_back(*number);
  if (numbers.size() != count) numbers.clear();
  return numbers;
}

std::string nameOf(const DicomSlice& slice) { return slice.file.filename().string(); }
Vector3d positionOf(const DicomSlice& slice) { return Vector3d(slice.info.geometry.origin.data()); }

Vector3d axisOf(const DicomSlice& slice, int axis) {
  const auto& direction = slice.info.geometry.direction;
  return {direction[0][axis], direction[1][axis], direction[2][axis]};
}

void setAxis(Geometry& geometry, int axis, const Vector3d& along) {
  for (int row = 0; row < 3; ++row) geometry.direction[row][axis] = along[row] / along.norm() + 0.0;
}

// ITK passes over these tags in some classes of file, such as those that its own users write.
void placeByTags(DicomSlice& slice) {
  Geometry& geometry = slice.info.geometry;
  if (geometry.size[2] > 1) return;
  std::ranges::copy(numbersOf(slice, positionTag, 3), geometry.origin.begin());
  if (const std::vector<double> steps = numbersOf(slice, pixelSpacingTag, 2); !steps.empty())
    std::reverse_copy(steps.begin(), steps.end(), geometry.spacing.begin());
  if (const std::vector<double> cosines = numbersOf(slice, orientationTag, 6); !cosines.empty()) {
    const Vector3d right(cosines.data()), down(cosines.data() + 3);
    setAxis(geometry, 0, right);
    setAxis(geometry, 1, down);
    setAxis(geometry, 2, right.cross(down));
  }
  requireSoundHeader(slice.info);
}

auto namingSlice(const fs::path& file, auto work) try { return work(); } catch (const Error& problem) {
  throw Error("{}: {}", file.filename().string(), problem.what());
}

std::optional<DicomSlice> sliceIn(const fs::path& file) {
  const DicomContent content = dicomContentOf(file);
  if (content == DicomContent::NotDicom && kindOf(file).is("DICOM"))
    throw damagedFile("it has no DICOM header");
  if (content != DicomContent::Pixels) return std::nullopt;
  DicomSlice slice = readDicomSliceWithItk(file);
  placeByTags(slice);
  return slice;
}

std::vector<DicomSlice> slicesIn(const fs::path& folder) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::erase_if(entries, [](const fs::path& entry) { return entry.filename().native().starts_with('.'); });
  std::ranges::sort(entries);
  std::vector<DicomSlice> slices;
  std::string remedy = "Name an image file, or the folder that holds the slices";
  for (const fs::path& entry : entries) {
    if (fs::is_directory(entry))
      remedy = "Name the subfolder that holds the slices, such as " + entry.string();
    if (!fs::is_regular_file(entry) && fs::exists(entry)) continue;
    if (auto slice = namingSlice(entry, [&] { return sliceIn(entry); })) slices.push_back(std::move(*slice));
  }
  if (slices.empty()) throw Error("it is a folder without DICOM images. {}.", remedy);
  return slices;
}

bool hasImageType(const DicomSlice& slice, const char* type) {
  return textOf(slice, imageTypeTag).find(type) != std::string::npos;
}

// Scanners export scouts and screenshots along with the slices.
void dropExtras(std::vector<DicomSlice>& slices, std::vector<std::string>& warnings) {
  const auto isExtra = [](const DicomSlice& slice) {
    const bool hasPlace = !numbersOf(slice, positionTag, 3).empty() || !positionOf(slice).isZero(0) ||
                          slice.info.geometry.size[2] > 1;
    return !hasPlace || hasImageType(slice, "LOCALIZER");
  };
  const auto extra = std::ranges::find_if(slices, isExtra);
  if (extra == slices.end() || slices.size() == 1) return;
  const std::string name = nameOf(*extra);
  const size_t count = std::erase_if(slices, isExtra);
  if (slices.empty()) {
    throw Error(
        "its files, such as {}, are scouts or have no position, and so make no volume. Name one of them.",
        name);
  }
  warnings.push_back(
      fmt::format("scouts and images without a position are left out: {} of {} files, such as {}.", count,
                  count + slices.size(), name));
}

void requireOneSeries(const std::vector<DicomSlice>& slices) {
  std::map<std::string, std::vector<const DicomSlice*>> series;
  for (const DicomSlice& slice : slices)
    series[textOf(slice, seriesUidTag) + " " + textOf(slice, seriesNumberTag)].push_back(&slice);
  if (series.size() == 1) return;
  constexpr size_t mostListed = 8;
  std::vector<std::string> list;
  for (const auto& [key, members] : series) {
    const DicomSlice& first = *members.front();
    if (list.size() == mostListed) break;
    list.push_back(fmt::format(R"(number "{}" "{}" with UID {} ({} files, such as {}))",
                               textOf(first, seriesNumberTag), textOf(first, descriptionTag),
                               textOf(first, seriesUidTag), members.size(), nameOf(first)));
  }
  throw Error("it holds {} series, among them {}. Put the one that you want in a folder of its own.",
              series.size(), fmt::join(list, "; "));
}

void requireLikeSlices(const std::vector<DicomSlice>& slices) {
  const DicomSlice& first = slices.front();
  for (const DicomSlice& slice : slices) {
    if (hasImageType(slice, "MOSAIC")) {
      throw Error(
          "{} is a mosaic, with many slices in one picture. Convert the series, with dcm2niix for example.",
          nameOf(slice));
    }
    if (slice.info.geometry.size[2] > 1 && slices.size() > 1)
      throw Error("{} is a volume by itself, among other images. Name that file, or move it away.",
                  nameOf(slice));
    Geometry moved = slice.info.geometry;
    moved.origin = first.info.geometry.origin;
    const bool hasSameSize =
        moved.size == first.info.geometry.size && slice.info.channels == first.info.channels;
    if (hasSameSize && liesLike(first.info.geometry, moved)) continue;
    throw Error("its slices {} and {} differ in {}. Put each stack of slices in a folder of its own.",
                nameOf(first), nameOf(slice), hasSameSize ? "orientation or pixel spacing" : "size");
  }
}

// Along the normal, and without copies of one file.
void sortByPosition(std::vector<DicomSlice>& slices, std::vector<std::string>& warnings) {
  const Vector3d normal = axisOf(slices.front(), 2);
  const auto height = [&](const DicomSlice& slice) { return positionOf(slice).dot(normal); };
  std::ranges::stable_sort(slices, {}, height);
  const auto copies =
      std::unique(slices.begin(), slices.end(), [&](const DicomSlice& a, const DicomSlice& b) {
        if (height(b) - height(a) > 1e-3 * a.info.geometry.spacing[0]) return false;
        if (InputFile(a.file).text() == InputFile(b.file).text()) return true;
        throw Error(
            "it has repeated slices: {} and {} lie at the same position, as several echoes, phases or time "
            "points do. Put the slices of one volume in a folder of their own.",
            nameOf(a), nameOf(b));
      });
  if (copies == slices.end()) return;
  warnings.push_back(fmt::format("copies of other files are left out: {} of {} files.", slices.end() - copies,
                                 slices.size()));
  slices.erase(copies, slices.end());
}

Error unevenSlices(const std::vector<DicomSlice>& slices, const Geometry& grid) {
  const auto stepAfter = [&](size_t at) {
    return (positionOf(slices[at + 1]) - positionOf(slices[at])).norm();
  };
  size_t shortest = 0, longest = 0;
  for (size_t at = 1; at + 1 < slices.size(); ++at) {
    if (stepAfter(at) < stepAfter(shortest)) shortest = at;
    if (stepAfter(at) > stepAfter(longest)) longest = at;
  }
  const auto describe = [&](size_t at) {
    return fmt::format("{:.4g} mm from {} to {}", stepAfter(at), nameOf(slices[at]), nameOf(slices[at + 1]));
  };
  const double tilt = skewOf(grid);
  return Error(
      "its slices are unevenly spaced or out of line, or some are missing: the steps range from {}, to "
      "{}{}. Add the missing files, keep an evenly spaced part, or resample the series, with dcm2niix for "
      "example.",
      describe(shortest), describe(longest),
      tilt < 0.1 ? "" : fmt::format(", with a gantry tilt of {:.1f} degrees", tilt));
}

Geometry gridOf(const std::vector<DicomSlice>& slices, std::vector<std::string>& warnings) {
  const DicomSlice& first = slices.front();
  Geometry grid = first.info.geometry;
  if (slices.size() == 1) return grid;
  grid.size[2] = std::ssize(slices);
  const Vector3d span = positionOf(slices.back()) - positionOf(first), normal = axisOf(first, 2);
  const auto gaps = static_cast<double>(slices.size() - 1);
  // Some scanners round positions to a tenth of a millimetre.
  const double step = span.norm() / gaps, tolerance = std::clamp(0.1, step / 100, step / 5);
  const bool isTilted = span.cross(normal).norm() > std::min(tolerance, grid.spacing[0] / 4);
  grid.spacing[2] = isTilted ? step : span.dot(normal) / gaps;
  setAxis(grid, 2, isTilted ? span : normal);
  for (size_t at = 0; at < slices.size(); ++at) {
    const Vector3d onGrid = positionOf(first) + span * (static_cast<double>(at) / gaps);
    if ((positionOf(slices[at]) - onGrid).norm() > tolerance) throw unevenSlices(slices, grid);
  }
  if (isTilted) {
    warnings.push_back(fmt::format(
        "its slices have a gantry tilt of {:.1f} degrees. Each voxel keeps its true position, on axes that "
        "are not at right angles. Programs that discard the tilt, such as ITK's series reader, place them "
        "differently.",
        skewOf(grid)));
  }
  return grid;
}

// Slices that are rescaled differently may come in different types.
PixelType commonTypeOf(const std::vector<DicomSlice>& slices) {
  const auto all = [&](auto holds) {
    return std::ranges::all_of(slices, [&](const DicomSlice& slice) { return holds(slice.info.pixelType); });
  };
  const PixelType first = slices.front().info.pixelType;
  if (all([&](PixelType type) { return type == first; })) return first;
  return all([](PixelType type) { return type <= PixelType::Int32; }) ? PixelType::Int32 : PixelType::Float64;
}

Image volumeOf(const std::vector<DicomSlice>& slices, const ImageInfo& info) {
  Image volume(info);
  std::byte* next = volume.bytes().data();
  for (const DicomSlice& slice : slices) {
    const Image pixels(slice.info);
    namingSlice(slice.file, [&] { readDicomPixelsWithItk(slice.file, pixels); });
    const Image converted = convertPixels(pixels, volume.pixelType());
    next = std::ranges::copy(converted.bytes(), next).out;
  }
  return volume;
}

}  // namespace

ImageHeader readDicomFolderHeader(const fs::path& folder) {
  std::vector<DicomSlice> slices = slicesIn(folder);
  ImageHeader header;
  dropExtras(slices, header.warnings);
  requireOneSeries(slices);
  requireLikeSlices(slices);
  sortByPosition(slices, header.warnings);
  header.info = slices.front().info;
  header.info.geometry = gridOf(slices, header.warnings);
  header.info.pixelType = commonTypeOf(slices);
  requireSoundHeader(header.info);
  header.load = [slices, info = header.info] { return volumeOf(slices, info); };
  return header;
}

}  // namespace warpix
