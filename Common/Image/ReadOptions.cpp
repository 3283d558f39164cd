#include "Common/Image/ReadOptions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

class ImageAsGiven final : public ImageSource {
 public:
  ImageAsGiven(const Source& whole, const ImageInfo& info, std::optional<int> channel)
      : whole_(whole.withGeometry(info.geometry)), infos_(whole_.levelInfos()), channel_(channel) {
    for (ImageInfo& level : infos_) level = {level.geometry, info.pixelType, info.channels, info.isColour};
  }

  int levelCount() const override { return whole_.levelCount(); }
  const ImageInfo& info(int level) const override { return infos_.at(level); }
  bool isInMemory() const override { return whole_.isInMemory() && !channel_; }
  bool readsParts() const override { return whole_.readsParts(); }
  Image read(const Region& region, int level) const override {
    return chosen(whole_.atLevel(level).read(region));
  }
  Image readWithGaps(const Region& region, int level) const override {
    return chosen(whole_.atLevel(level).readWithGaps(region));
  }

 private:
  Image chosen(const Image& image) const { return channel_ ? channelOf(image, *channel_) : image; }

  Source whole_;
  std::vector<ImageInfo> infos_;
  std::optional<int> channel_;
};

int spaceAxesOf(const Geometry& grid) {
  const std::optional<TimeAxis>& time = tagsOf(grid).time;
  return std::min({grid.dimension, 3, time ? time->axis : 3});
}

void setVoxelSize(Geometry& grid, const std::vector<double>& sizes, const std::string& name) {
  const int count = static_cast<int>(sizes.size()), axes = spaceAxesOf(grid);
  if (!std::ranges::all_of(sizes, [](double size) { return std::isnormal(size) && size > 0; }))
    throw Error("The voxel size {} is impossible. Give numbers above 0.", fmt::join(sizes, ","));
  if (count != 1 && (count < axes || count > grid.dimension)) {
    throw Error("{} has {} voxels, and the voxel size has {} values. Give one for all axes, or {}, x first.",
                name, grid.sizeText(), count, axes);
  }
  for (int axis = 0; axis < std::max(count, axes); ++axis) grid.spacing[axis] = sizes[count == 1 ? 0 : axis];
}

void setOrientation(Geometry& grid, const std::string& given, const std::string& name) {
  constexpr std::string_view towards = "lrpasi";  // each axis of LPS, forwards and backwards
  const std::string letters = lowerCase(given);
  const size_t axes = spaceAxesOf(grid);
  std::array<bool, 3> isTaken{};
  for (size_t axis = 0; axis < axes; ++axis) {
    const size_t at = letters.size() == axes ? towards.find(letters[axis]) : towards.size();
    if (at >= 2 * axes || std::exchange(isTaken[at / 2], true)) {
      throw Error(
          "{} is no orientation for {}, which has {} voxels. Give a letter for where each axis runs to, x "
          "first: one of L and R, one of P and A{}.",
          quotedWord(given), name, grid.sizeText(),
          axes == 3 ? ", and one of S and I, as in RAS" : ", as in LP");
    }
    for (size_t row = 0; row < axes; ++row) grid.direction[row][axis] = 0;
    grid.direction[at / 2][axis] = at % 2 == 0 ? 1 : -1;
  }
}

bool placesVoxels(const ReadOptions& options) {
  return !options.voxelSize.empty() || !options.orientation.empty();
}

}  // namespace

ImageInfo withOptions(ImageInfo info, const ReadOptions& options, const std::string& name) {
  if (!options.channel && !placesVoxels(options)) return info;
  Geometry& grid = info.geometry;
  GridTags tags = tagsOf(grid);
  if (options.channel) {
    if (*options.channel < 0 || *options.channel >= info.channels) {
      throw Error("{} has no channel {}: it has {}, and the first is 0. Choose one of them.", name,
                  *options.channel, info.channels);
    }
    // One channel is a stack of its own.
    if (info.channels > 1 && !tags.itk52Slices.empty() && tags.itk52.value().size != grid.size) {
      tags.itk52Slices.clear();
      tags.itk52.reset();
    }
    info = {withTags(grid, tags), info.pixelType};
  }
  if (!placesVoxels(options)) return info;
  if (!options.orientation.empty()) {
    setOrientation(grid, options.orientation, name);
    if (tags.itk) tags.itk->direction = grid.direction;
    tags.statesAxes = true;
  }
  if (!options.voxelSize.empty()) {
    tags.itk = grid;  // by which a transform knows the file again
    setVoxelSize(grid, options.voxelSize, name);
    tags.statesVoxelSize = tags.isGiven = true;
  }
  tags.itk52.reset();
  tags.itk52Slices.clear();
  tags.forms.reset();
  grid = tagged(grid, std::move(tags));
  return info;
}

Source withOptions(const Source& image, const ReadOptions& options) {
  if (!options.channel && !placesVoxels(options)) return image;
  const Geometry& read = image.info().geometry;
  const ImageInfo info = withOptions(image.info(), options, image.name());
  std::vector<std::string> warnings = image.warnings();
  if (tagsOf(read).statesVoxelSize && spacingText(read) != spacingText(info.geometry)) {
    warnings.push_back(fmt::format("{} states voxels of {} mm. The given size, {} mm, is used.", image.name(),
                                   spacingText(read), spacingText(info.geometry)));
  }
  if (tagsOf(read).statesAxes && read.direction != info.geometry.direction) {
    warnings.push_back(fmt::format(
        "{} states other axes. The given orientation, {}, is used, and has to be given wherever the file is.",
        image.name(), options.orientation));
  }
  return {std::make_shared<ImageAsGiven>(image, info, options.channel), image.name(), std::move(warnings)};
}

ReadOptions sharedOut(ReadOptions own, const ReadOptions& both, const ImageInfo& image,
                      const ImageInfo& other) {
  const GridTags &tags = tagsOf(image.geometry), &others = tagsOf(other.geometry);
  if (!own.channel && (image.channels > 1 || other.channels == 1)) own.channel = both.channel;
  if (own.voxelSize.empty() && (!tags.statesVoxelSize || others.statesVoxelSize))
    own.voxelSize = both.voxelSize;
  if (own.orientation.empty() && (!tags.statesAxes || others.statesAxes)) own.orientation = both.orientation;
  return own;
}

}  // namespace warpix
