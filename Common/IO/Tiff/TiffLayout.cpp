#include "Common/IO/Tiff/TiffLayout.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Words.h"

namespace warpix {
namespace {

int64_t areaOf(const TiffPage& page) { return page.format.width * page.format.height; }

// Writers round a level's size either way, and again at each halving.
bool isReductionOf(const TiffPage& page, const TiffPage& full) {
  const auto shrink = static_cast<double>(full.format.width) / static_cast<double>(page.format.width);
  const double height = static_cast<double>(full.format.height) / shrink;
  const double slack = 1 + height / static_cast<double>(page.format.width);
  return shrink > 1.3 && std::abs(static_cast<double>(page.format.height) - height) <= slack;
}

}  // namespace

TiffLayout emptyLayoutOf(const TiffHead& head) {
  if (!head.resolution || !head.millimetresPerUnit) return {};
  const double x = *head.millimetresPerUnit / (*head.resolution)[0];
  const double y = *head.millimetresPerUnit / (*head.resolution)[1];
  return {.stack = {.voxelSize = {x, y}, .itkSpacing = {x, y, 1}}};
}

TiffLayout plainLayoutOf(const TiffContent& content) {
  const TiffPage& full = *std::ranges::max_element(
      content.pages, {}, [](const TiffPage& page) { return std::pair(!page.isAuxiliary, areaOf(page)); });
  TiffLayout layout = emptyLayoutOf(content.head);
  std::map<int64_t, std::vector<TiffPage>, std::greater<>> smaller;
  int64_t leftOut = 0;
  for (const TiffPage& page : content.pages) {
    if (page.isAuxiliary == full.isAuxiliary && page.format.stacksWith(full.format)) {
      layout.pages.push_back(page);
    } else if (isReductionOf(page, full)) {
      // In a slide, the thumbnail is the one that has strips.
      if (page.isTiled || !full.isTiled) smaller[areaOf(page)].push_back(page);
    } else if (!page.isAuxiliary) {
      const bool isLabel = full.isTiled && !page.isTiled && areaOf(page) < areaOf(full);
      if (!isLabel && 4 * areaOf(page) > areaOf(full)) throw differingPages(full, page);
      leftOut += isLabel ? 0 : 1;
    }
  }
  for (auto& [area, pages] : smaller) {
    if (pages.size() == layout.pages.size())
      layout.reductions.push_back(std::move(pages));
    else
      leftOut += std::ranges::count(pages, false, &TiffPage::isAuxiliary);
  }
  // Small pages that come first and are in the majority are no thumbnails.
  if (leftOut > std::ssize(layout.pages) && !content.pages[0].format.stacksWith(full.format))
    throw differingPages(content.pages[0], full);
  if (leftOut > 0) {
    layout.stack.warnings.push_back(fmt::format("{} of its {} pages are smaller than the rest, and left out.",
                                                leftOut, content.pages.size()));
  }
  layout.stack.isColour = full.isColour;
  return layout;
}

void addFollowingLevels(TiffLayout& layout, const TiffContent& content) {
  const size_t count = layout.pages.size();
  const auto isSame = [](const TiffPage& a, const TiffPage& b) {
    return a.file == b.file && a.offset == b.offset;
  };
  std::span<const TiffPage> rest = content.pages;
  if (rest.size() < count || !std::ranges::equal(layout.pages, rest.first(count), isSame)) return;
  for (; rest.size() >= 2 * count; rest = rest.subspan(count)) {
    const std::span<const TiffPage> next = rest.subspan(count, count);
    if (!std::ranges::all_of(next, [&](const TiffPage& page) { return isReductionOf(page, rest[0]); })) break;
    layout.reductions.emplace_back(next.begin(), next.end());
  }
  // Any two images may differ in size by half.
  const bool isPyramid = (layout.pages[0].isTiled && layout.reductions.size() > 1) ||
                         (!layout.reductions.empty() && layout.reductions[0][0].isAuxiliary);
  if (!isPyramid) layout.reductions.clear();
}

Error differingPages(const TiffPage& one, const TiffPage& other) {
  return Error("its pages differ: one has {}, and another {}. Save the image to use in a file of its own.",
               one.format.text(), other.format.text());
}

bool isCutOut(TiffLayout& layout, const TiffContent& content) {
  if (content.pages.size() > 1) return false;
  if (content.standing == Standing::InFolder) return true;
  // Nothing but the directory follows the pixels, where a stack that was cut short has more of them.
  constexpr uint64_t padding = 16;
  const TiffPage& page = content.pages[0];
  const bool isDirectoryNext = page.offset >= page.dataEnd && page.offset < page.dataEnd + padding;
  if (!isDirectoryNext && page.dataEnd != content.file.bytes().size()) return false;
  layout.stack.warnings.emplace_back(
      "its description tells of a larger image, but the file holds one plane.");
  return true;
}

bool findPlanes(TiffLayout& layout, double count, const TiffContent& content) {
  TiffPage& page = layout.pages[0];
  if (layout.pages.size() == 1 && page.rawStart && page.depth == 1 && !page.isPlanar) {
    const uint64_t limit = page.offset > *page.rawStart ? page.offset : content.file.bytes().size();
    if (count * static_cast<double>(page.byteCount()) <= static_cast<double>(limit - *page.rawStart)) {
      page.depth = static_cast<int64_t>(count);
      return true;
    }
  }
  if (isCutOut(layout, content)) return false;
  throw damagedFile(fmt::format("it lacks some of the {} planes that its description tells of", count));
}

std::optional<double> stepIn(std::string_view text) {
  const double number = numberIn(Words(text).next()).value_or(0);
  return std::isnormal(number) ? std::optional(std::abs(number)) : std::nullopt;
}

}  // namespace warpix
