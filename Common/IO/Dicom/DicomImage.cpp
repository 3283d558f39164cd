// A DICOM file or folder as an image.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Common/Base/MemoryLimits.h"
#include "Common/IO/Dicom/Stack.h"
#include "Common/IO/Dicom/Values.h"
#include "Common/IO/Formats.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Frames = std::vector<DicomFrame>;  // of one file
using enum DicomTag;

// None if it is no DICOM image.
Frames framesIn(const fs::path& file) {
  const DicomContent content = dicomContentOf(file);
  if (content == DicomContent::NotDicom && kindOf(file).is("DICOM"))
    throw damagedFile("it has no DICOM header");
  return content == DicomContent::Pixels ? readDicomFrames(file) : Frames();
}

std::vector<Frames> imagesIn(const fs::path& folder) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::erase_if(entries, [](const fs::path& entry) { return entry.filename().native().starts_with('.'); });
  std::ranges::sort(entries);
  std::vector<Frames> images;
  std::string remedy = "Name an image file, or the folder that holds the slices";
  for (const fs::path& entry : entries) {
    if (fs::is_directory(entry))
      remedy = "Name the subfolder that holds the slices, such as " + entry.string();
    if (!fs::is_regular_file(entry) && fs::exists(entry)) continue;
    Frames frames = namingSlice(entry, [&] { return framesIn(entry); });
    if (!frames.empty()) images.push_back(std::move(frames));
  }
  if (images.empty()) throw Error("it is a folder without DICOM images. {}.", remedy);
  return images;
}

const DicomFile& fileOf(const Frames& image) { return *image.front().file; }
std::string nameOf(const Frames& image) { return fileOf(image).path.filename(); }

// Scanners export scouts and screenshots along with the slices.
void dropExtras(std::vector<Frames>& images, std::vector<std::string>& warnings) {
  const auto isExtra = [](const Frames& image) {
    return (!image.front().hasPosition && image.size() == 1) || fileOf(image).hasImageType("LOCALIZER");
  };
  const auto extra = std::ranges::find_if(images, isExtra);
  if (extra == images.end() || images.size() == 1) return;
  const std::string name = nameOf(*extra);
  const size_t count = std::erase_if(images, isExtra);
  if (images.empty()) {
    throw Error(
        "its files, such as {}, are scouts or have no position, and so make no volume. Name one of them.",
        name);
  }
  warnings.push_back(
      fmt::format("scouts and images without a position are left out: {} of {} files, such as {}.", count,
                  count + images.size(), name));
}

void requireOneSeries(const std::vector<Frames>& images) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Frames*>> series;
  for (const Frames& image : images)
    series[{fileOf(image).tags.text(SeriesInstanceUID), fileOf(image).tags.text(SeriesNumber)}].push_back(
        &image);
  if (series.size() == 1) return;
  constexpr size_t mostListed = 8;
  std::vector<std::string> list;
  for (const auto& [key, members] : series) {
    const Frames& first = *members.front();
    if (list.size() == mostListed) break;
    list.push_back(fmt::format(R"(number "{}" "{}" with UID {} ({} files, such as {}))", key.second,
                               fileOf(first).tags.text(SeriesDescription), key.first, members.size(),
                               nameOf(first)));
  }
  throw Error("it holds {} series, among them {}. Put the one that you want in a folder of its own.",
              series.size(), fmt::join(list, "; "));
}

Frames framesOfFolder(const fs::path& folder, std::vector<std::string>& warnings) {
  std::vector<Frames> images = imagesIn(folder);
  dropExtras(images, warnings);
  requireOneSeries(images);
  Frames frames;
  for (const Frames& image : images) {
    if (fileOf(image).hasImageType("MOSAIC")) {
      throw Error(
          "{} is a mosaic, with many slices in one picture. Convert the series, with dcm2niix for example.",
          nameOf(image));
    }
    frames.insert(frames.end(), image.begin(), image.end());
  }
  return frames;
}

Frames framesOfFile(const fs::path& path) {
  Frames frames = dicomContentOf(path) == DicomContent::NoPixels ? Frames() : readDicomFrames(path);
  if (frames.empty()) throw Error("it is a DICOM file without pixels. Name one that has them.");
  return frames;
}

size_t storedBytesOf(const Frames& frames) {
  size_t bytes = 0;
  for (const DicomFrame& frame : frames)
    bytes += frame.number == 0 && !frame.isOmitted ? InputFile(frame.file->path).size() : 0;
  return bytes;
}

// Nothing if ITK cannot read the file, for which there are then no old transforms either.
std::optional<Geometry> itk52GridOf(const DicomFile& file, size_t pixelBytes) try {
  return askModuleFor<ImageInfo>(ModuleTask::PlaceDicomAsItk, file.path, pixelBytes).geometry;
} catch (const Error&) {
  return std::nullopt;
}

// The slices of a folder were placed by these elements, and by ITK only where they lack them.
Geometry asSliceOfFolder(Geometry alone, const DicomStack& stack) {
  const DicomDataSet& tags = stack.frames.front().file->tags;
  const bool isOneOfSeveral = stack.frames.size() > 1;
  Geometry placed = stack.grid;
  if (!tags.has(PixelSpacing)) std::copy_n(alone.spacing.begin(), 2, placed.spacing.begin());
  if (!isOneOfSeveral && !tags.has(ImagePositionPatient)) placed.origin = alone.origin;
  if (!isOneOfSeveral && !tags.has(ImageOrientationPatient)) placed.direction = alone.direction;
  return placed;
}

// ITK 5.2 stacks a file's frames as they are stored, on a grid that it takes from few of the elements.
void noteItk52(DicomStack& stack, Geometry old, bool isInFolder) {
  const DicomFile& first = *stack.frames.front().file;
  if (first.tags.frameCount() == 1 && isInFolder) {
    old = asSliceOfFolder(old, stack);
  } else if (std::ranges::any_of(stack.frames,
                                 [&](const DicomFrame& frame) { return frame.file.get() != &first; })) {
    return;  // several files of several frames were refused
  } else if (old.size != stack.grid.size || !std::ranges::is_sorted(stack.frames, {}, &DicomFrame::number)) {
    stack.tags.itk52Slices.resize(first.tags.frameCount());
    for (int64_t plane = 0; plane < std::ssize(stack.frames); ++plane) {
      if (!stack.frames[plane].isOmitted) stack.tags.itk52Slices[stack.frames[plane].number].plane = plane;
    }
  }
  // A second slice shows where the third axis points.
  Geometry before = old, now = stack.grid;
  before.size[2] = now.size[2] = std::max<int64_t>(old.size[2], 2);
  if (!stack.tags.itk52Slices.empty() || !(largestShift(before, now) < 1e-4 * now.spacing[0]))
    stack.tags.itk52 = old;
}

}  // namespace

ImageHeader readDicomHeader(const fs::path& path, const ReadOptions& options) {
  ImageHeader header;
  const bool isInFolder = isFolder(path);
  DicomStack stack =
      stackOf(isInFolder ? framesOfFolder(path, header.warnings) : framesOfFile(path), header.warnings);
  const DicomFrame& first = stack.frames.front();
  header.info =
      dicomInfoOf(stack.frames, stack.grid, options.labels.value_or(first.file->tags.has(SegmentationType)));
  requireSoundHeader(header.info);
  requirePlausibleSize(header.info, storedBytesOf(stack.frames), bestCompression);

  const size_t fileBytes = header.info.byteCount() / stack.frames.size() * first.file->tags.frameCount();
  if (const std::optional<Geometry> old = itk52GridOf(*first.file, fileBytes)) {
    // No voxel's place depends on the step of a single slice, and that of a cine loop is a time.
    if (stack.grid.size[2] == 1 || first.offset == DicomFrame::Offset::Unknown)
      stack.grid.spacing[2] = old->spacing[2];
    noteItk52(stack, *old, isInFolder);
  }
  header.info.geometry = stack.grid;
  header.tags = stack.tags;
  header.load = [frames = std::move(stack.frames), info = header.info, isInFolder] {
    if (info.byteCount() > availableHostMemory()) throw std::bad_alloc();
    return readDicomValues(frames, info, isInFolder);
  };
  return header;
}

}  // namespace warpix
