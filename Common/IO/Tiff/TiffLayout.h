#pragma once

// How a file's pages make up an image. Each kind of description has a reader.

#include "Common/IO/Planes/PlaneStack.h"
#include "Common/IO/Tiff/TiffPage.h"

namespace warpix {

struct PageAxis {
  enum class Role { Slice, Unnamed, Frame, Channel };

  Role role;
  int64_t size;
};

struct TiffLayout {
  std::vector<TiffPage> pages{};  // of the full resolution
  // Along which those pages' slices follow each other, the fastest first. Without any they are one stack.
  std::vector<PageAxis> axes{};
  bool splitsSamples = false;                       // a page's samples make the first of the axes
  std::vector<std::vector<TiffPage>> reductions{};  // each has a page for each of `pages`
  PlaneStack stack{};                               // all but its planes and axes
};

struct TiffContent : TiffPages {
  const TiffFile& file;
  Standing standing;
};

// Without pages, and with the pixel size of the resolution tags.
TiffLayout emptyLayoutOf(const TiffHead& head);
// With the pages of the full size as slices.
TiffLayout plainLayoutOf(const TiffContent& content);
// For a described image that begins the file: the levels that follow it, if they are clearly that.
void addFollowingLevels(TiffLayout& layout, const TiffContent& content);

Error differingPages(const TiffPage& one, const TiffPage& other);

// These two are for a description that tells of more planes than there are pages.
// Whether a program has cut out one plane, and kept the description. Warns of that.
bool isCutOut(TiffLayout& layout, const TiffContent& content);
// Finds the planes behind the first, as in ImageJ's large stacks. False if one was cut out; else throws.
bool findPlanes(TiffLayout& layout, double count, const TiffContent& content);

// Each of these gives nothing for a file without its kind of description.
std::optional<TiffLayout> omeLayoutOf(const TiffContent& content);
std::optional<TiffLayout> imageJLayoutOf(const TiffContent& content);
std::optional<TiffLayout> shapedLayoutOf(const TiffContent& content);
std::optional<TiffLayout> lsmLayoutOf(const TiffContent& content);

// Nothing unless it is a finite number other than 0. The sign does not count.
std::optional<double> stepIn(std::string_view text);

}  // namespace warpix
