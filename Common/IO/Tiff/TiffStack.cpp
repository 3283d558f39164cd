// From a TIFF file's layout to its planes, in the order of an image.

#include <algorithm>
#include <utility>

#include "Common/IO/Tiff/TiffLayout.h"

namespace warpix {
namespace {

using Role = PageAxis::Role;

TiffLayout layoutOf(const TiffContent& content) {
  for (const auto described : {lsmLayoutOf, omeLayoutOf, imageJLayoutOf, shapedLayoutOf}) {
    if (std::optional<TiffLayout> layout = described(content)) return std::move(*layout);
  }
  TiffLayout layout = plainLayoutOf(content);
  // A MetaMorph stack has one directory, and a tag with an entry for each plane.
  const auto& entries = content.head.directory.entries;
  if (const auto planes = entries.find(metaMorphPlanesTag);
      planes != entries.end() && planes->second.count > layout.pages.size()) {
    findPlanes(layout, static_cast<double>(planes->second.count), content);
  }
  // Aperio gives microns per pixel.
  const std::string_view text = content.head.description, key = "|MPP = ";
  if (const size_t at = text.find(key); content.pages[0].isFromAperio && at != std::string::npos) {
    const std::string_view rest = text.substr(at + key.size());
    if (const std::optional<double> microns = stepIn(rest.substr(0, rest.find('|'))))
      layout.stack.voxelSize = {*microns / 1000, *microns / 1000};
  }
  return layout;
}

void addSubpages(const TiffContent& content, TiffLayout& layout) {
  size_t levels = SIZE_MAX;
  for (const TiffPage& page : layout.pages) levels = std::min(levels, page.subdirectories.size());
  for (size_t level = 0; level < levels; ++level) {
    std::vector<TiffPage>& pages = layout.reductions.emplace_back();
    for (const TiffPage& page : layout.pages) {
      const uint64_t offset = page.subdirectories[level];
      if (offset == 0) break;  // its writer left room for a level, and wrote none
      pages.push_back(page.file == content.file.path() ? readSubpage(content.file, offset, page)
                                                       : readSubpage(TiffFile(page.file), offset, page));
    }
  }
}

bool isNextLevel(const std::vector<TiffPage>& pages, const std::vector<TiffPage>& finer) {
  if (pages.size() != finer.size()) return false;
  PlaneFormat format = finer[0].format;
  format.width = pages[0].format.width;
  format.height = pages[0].format.height;
  return format.width < finer[0].format.width && format.height <= finer[0].format.height &&
         std::ranges::equal(pages, finer, [&](const TiffPage& page, const TiffPage& other) {
           return page.refusal.empty() && page.format.stacksWith(format) && page.depth == other.depth;
         });
}

// For each plane in the order of a PlaneStack, its number in the file. Fills in the stack's axes.
std::vector<int64_t> arrange(const std::vector<PageAxis>& axes, PlaneStack& stack) {
  struct Step {
    int rank;
    int64_t size, stride;
  };
  constexpr int channelRank = 0, sliceRank = 1, frameRank = 2, otherRank = 3;
  bool hasSlices =
      std::ranges::any_of(axes, [](PageAxis axis) { return axis.role == Role::Slice && axis.size > 1; });
  std::vector<Step> steps;
  int64_t stride = 1;
  for (const auto [role, size] : axes) {
    if (size == 1) continue;
    int rank = role == Role::Channel ? channelRank : role == Role::Frame ? frameRank : sliceRank;
    if (role == Role::Unnamed && std::exchange(hasSlices, true)) rank = otherRank;
    steps.push_back({rank, size, stride});
    stride *= size;
  }
  std::ranges::stable_sort(steps, {}, &Step::rank);

  std::vector<int64_t> numbers{0};
  for (const Step& step : steps) {
    if (step.rank == channelRank)
      stack.channelPlanes *= static_cast<int>(step.size);
    else
      stack.axes.push_back({step.size, step.rank == frameRank});
    const auto known = std::ssize(numbers);
    for (int64_t at = known; at < known * step.size; ++at)
      numbers.push_back(numbers[at - known] + step.stride);
  }
  return numbers;
}

Planes planesOf(const std::vector<TiffPage>& pages, bool splitsSamples, const std::vector<int64_t>& numbers) {
  Planes stored;
  for (const TiffPage& page : pages) {
    for (int64_t slice = 0; slice < page.depth; ++slice) {
      for (int sample = 0; sample < (splitsSamples ? page.format.samples : 1); ++sample)
        stored.push_back(planeOf(page, slice, splitsSamples ? std::optional(sample) : std::nullopt));
    }
  }
  Planes planes;
  for (const int64_t number : numbers) planes.push_back(stored.at(number));
  return planes;
}

// ITK 5.2 takes each page of the file for a slice. Empty if that gives the same stack, or none.
std::vector<PlaneOfChannel> itk52SlicesOf(const TiffContent& content, const TiffLayout& layout,
                                          const std::vector<int64_t>& numbers) {
  if (numbers.size() != layout.pages.size()) return {};
  const PlaneStack& stack = layout.stack;
  std::map<uint64_t, PlaneOfChannel> places;
  for (int64_t at = 0; at < std::ssize(numbers); ++at) {
    const TiffPage& page = layout.pages[numbers[at]];
    if (page.file == content.file.path())
      places[page.offset] = {at / stack.channelPlanes,
                             static_cast<int>(at % stack.channelPlanes) * page.format.samples};
  }
  std::vector<PlaneOfChannel> slices;
  bool isSame = stack.channelPlanes == 1 && stack.axes.size() == 1;
  for (const TiffPage& page : content.pages) {
    const auto place = places.find(page.offset);
    if (place == places.end()) continue;
    isSame = isSame && place->second.plane == std::ssize(slices);
    slices.push_back(place->second);
  }
  return isSame || slices.size() < 2 ? std::vector<PlaneOfChannel>() : slices;
}

}  // namespace

PlaneStack readTiffStack(const std::filesystem::path& path, Standing standing) {
  const TiffFile file(path);
  const TiffContent content{readTiffPages(file), file, standing};
  TiffLayout layout = layoutOf(content);
  int64_t slices = 0;
  for (const TiffPage& page : layout.pages) {
    if (!page.refusal.empty()) throw Error("{}", page.refusal);
    if (!page.format.stacksWith(layout.pages[0].format)) throw differingPages(layout.pages[0], page);
    slices += page.depth * (layout.splitsSamples ? page.format.samples : 1);
  }
  // Each plane takes some memory, however few pixels it has.
  if (slices > std::ssize(layout.pages) + 65536 + static_cast<int64_t>(file.bytes().size() / 64))
    throw damagedFile(fmt::format("{} bytes cannot hold {} planes", file.bytes().size(), slices));
  if (layout.axes.empty()) layout.axes = {{Role::Slice, slices}};

  PlaneStack& stack = layout.stack;
  const std::vector<int64_t> numbers = arrange(layout.axes, stack);
  stack.isColour = stack.isColour && !layout.splitsSamples;
  stack.itk52Slices = itk52SlicesOf(content, layout, numbers);
  stack.levels.push_back(planesOf(layout.pages, layout.splitsSamples, numbers));
  addSubpages(content, layout);
  const std::vector<TiffPage>* finer = &layout.pages;
  for (const std::vector<TiffPage>& pages : layout.reductions) {
    if (!isNextLevel(pages, *finer)) continue;
    stack.levels.push_back(planesOf(pages, layout.splitsSamples, numbers));
    finer = &pages;
  }
  return std::move(stack);
}

}  // namespace warpix
