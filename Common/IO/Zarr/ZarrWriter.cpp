// OME-Zarr 0.4, which more viewers open than any later version.

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "Common/IO/PartWriter.h"
#include "Common/IO/TileAssembler.h"
#include "Common/IO/Writers.h"
#include "Common/IO/Zarr/ServedArray.h"
#include "Common/IO/Zarr/ZarrNode.h"
#include "Common/IO/ZarrFolders.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/PixelType.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using OrderedJson = nlohmann::ordered_json;

constexpr const char* creator = "warpix";

struct LengthUnit {
  const char* name;
  double millimetres;
};

// Viewers such as napari pass over units, so a result keeps that of the file whose grid it has.
std::optional<LengthUnit> lengthUnitFor(const Geometry& grid, int spaceAxes) {
  constexpr LengthUnit micrometre{"micrometer", 1e-3};
  const PerAxis spacing = statedFormOf(grid).spacing;
  if (!tagsOf(grid).statesVoxelSize &&
      std::count(spacing.begin(), spacing.begin() + spaceAxes, 1.0) == spaceAxes)
    return std::nullopt;
  for (const LengthUnit unit : {{"angstrom", 1e-7}, {"nanometer", 1e-6}, micrometre}) {
    if (std::abs(spacing[0] / itkFormOf(grid).spacing[0] / unit.millimetres - 1) < 1e-6) return unit;
  }
  return spacing[0] < 0.1 ? micrometre : LengthUnit{"millimeter", 1};
}

// Without the last digits, which a change of unit spoils.
double tidied(double number) { return OrderedJson::parse(fmt::format("{:.14e}", number)); }

// An image in the order that the format demands: time, channels, z, y and x, as far as it has them.
struct Dimensions {
  explicit Dimensions(const ImageInfo& info) {
    const Geometry& grid = info.geometry;
    const std::optional<TimeAxis>& time = tagsOf(grid).time;
    spaceAxes = grid.dimension == 3 && time && time->axis == 2 ? 2 : std::min(grid.dimension, 3);
    length = lengthUnitFor(grid, spaceAxes);
    hasSeconds = grid.spacing[spaceAxes] != 1 || (time && time->secondsPerUnit);
    layout.rank = grid.dimension + (info.channels > 1 ? 1 : 0);
    for (int axis = 0; axis < grid.dimension; ++axis)
      layout.axes.push_back(axis < spaceAxes ? layout.rank - 1 - axis : 0);
    if (info.channels > 1) layout.channels = grid.dimension - spaceAxes;
  }

  OrderedJson listOf(const auto& ofAxis, const OrderedJson& ofChannels) const {
    OrderedJson list(layout.rank, ofChannels);
    for (int axis = 0; axis < std::ssize(layout.axes); ++axis) list[layout.axes[axis]] = ofAxis(axis);
    return list;
  }

  OrderedJson axes() const {
    const auto ofAxis = [&](int axis) {
      const bool isTime = axis == spaceAxes;
      OrderedJson own{{"name", std::string{isTime ? 't' : "xyz"[axis]}}, {"type", isTime ? "time" : "space"}};
      if (isTime && hasSeconds) own["unit"] = "second";
      if (!isTime && length) own["unit"] = length->name;
      return own;
    };
    return listOf(ofAxis, {{"name", "c"}, {"type", "channel"}});
  }

  OrderedJson transformation(const char* type, const PerAxis& numbers, double ofChannels) const {
    const auto ofAxis = [&](int axis) {
      return tidied(numbers[axis] / (axis < spaceAxes && length ? length->millimetres : 1));
    };
    return {{"type", type}, {type, listOf(ofAxis, ofChannels)}};
  }

  int spaceAxes;
  std::optional<LengthUnit> length;
  bool hasSeconds;
  ArrayLayout layout;
};

ImageInfo withoutDirection(ImageInfo info) {
  info.geometry = statedFormOf(info.geometry);
  info.geometry.direction = Geometry().direction;
  return info;
}

// Of the finite values.
struct Range {
  double low = HUGE_VAL, high = -HUGE_VAL;
};

Range rangeOf(const Image& image, int channel) {
  return visitPixelType(image.pixelType(), [&]<class T>(T) {
    const std::span<T> values = image.values<T>();
    T low = std::numeric_limits<T>::max(), high = std::numeric_limits<T>::lowest();
    for (size_t at = channel; at < values.size(); at += image.info().channels) {
      if (std::is_floating_point_v<T> && !std::isfinite(values[at])) continue;
      low = std::min(low, values[at]);
      high = std::max(high, values[at]);
    }
    return Range{static_cast<double>(low), static_cast<double>(high)};
  });
}

// Without these, viewers search the pixels for a contrast.
OrderedJson displayOf(const ImageInfo& info, const std::vector<Range>& ranges) {
  constexpr std::array colours{"FF0000", "00FF00", "0000FF", "FFFFFF"},
      names{"red", "green", "blue", "alpha"};
  constexpr std::array stains{"00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"};
  OrderedJson channels = OrderedJson::array();
  for (size_t at = 0; at < ranges.size(); ++at) {
    const bool isColour = info.isColour && (info.channels == 3 || info.channels == 4);
    Range range = ranges[at];
    if (isColour && info.pixelType == PixelType::UInt8) range = {0, 255};
    if (range.low > range.high) range = {0, 0};
    if (range.low == range.high) range.high += 1;
    channels.push_back(
        {{"label", isColour ? names.at(at) : fmt::format("channel {}", at)},
         {"color", isColour             ? colours.at(at)
                   : info.channels == 1 ? "FFFFFF"
                                        : stains[at % stains.size()]},
         {"active", !isColour || at < 3},
         {"window", {{"min", range.low}, {"max", range.high}, {"start", range.low}, {"end", range.high}}}});
  }
  return {{"channels", channels}, {"rdefs", {{"model", info.channels == 1 ? "greyscale" : "color"}}}};
}

void makeFolder(const fs::path& folder) {
  if (mkdir(folder.c_str(), ACCESSPERMS) != 0) throw writeProblem(errno);
}

class ZarrWriter final : public PartWriter, TileStore {
 public:
  ZarrWriter(const ImageInfo& info, fs::path path, const FileKind& kind, bool keepsLabels)
      : path_(std::move(path)),
        ending_(kind.ending),
        draft_(path_, ending_),
        stated_(statedFormOf(info.geometry)),
        dimensions_(info),
        levels_(pyramidLevelsOf(withoutDirection(info), dimensions_.spaceAxes == 3)),
        keepsLabels_(keepsLabels),
        ranges_(info.channels),
        tiles_(*this, levels_, tileShape(), keepsLabels, draft_.file(ending_).parent_path()) {
    makeFolder(draft_.file(ending_));
    for (const PyramidLevel& level : levels_) {
      const fs::path folder = draft_.file(ending_) / std::to_string(arrays_.size());
      makeFolder(folder);
      arrays_.emplace_back(folder, specOf(level.info), dimensions_.layout).create();
    }
  }

  Index tileShape() const override {
    return dimensions_.spaceAxes == 3 && stated_.size[2] >= 8 ? Index{128, 128, 64, 1, 1}
           : dimensions_.spaceAxes == 3                       ? Index{512, 512, 2, 1, 1}
                                                              : Index{512, 512, 1, 1, 1};
  }

  void write(const Image& part, const Index& start) override { tiles_.write(part, start); }

  std::string commit() override {
    tiles_.finish();
    writeFile(draft_.file(ending_) / ".zgroup", {asBytes(R"({"zarr_format": 2})")});
    writeFile(draft_.file(ending_) / ".zattrs",
              {asBytes(attributes().dump(2, ' ', false, OrderedJson::error_handler_t::replace))});
    checkZarrReplaceable(path_);
    draft_.publish(ending_, path_);
    return lostPartsOf(stated_, levels_[0].info.geometry);
  }

 private:
  void writeTile(int level, const Index& start, const Image& tile) override {
    arrays_[level].write(start, tile);
    for (int channel = 0; level == 0 && channel < tile.info().channels; ++channel) {
      const Range own = rangeOf(tile, channel);
      const std::scoped_lock lock(mutex_);
      ranges_[channel] = {std::min(ranges_[channel].low, own.low), std::max(ranges_[channel].high, own.high)};
    }
  }

  Image readTile(int level, const Region& tile) override {
    ImageInfo info = levels_[level].info;
    info.geometry = info.geometry.cropped(tile);
    Image pixels(info);
    arrays_[level].read(tile.start, pixels);
    return pixels;
  }

  std::string specOf(const ImageInfo& info) const {
    const Index &size = info.geometry.size, tile = tileShape();
    const size_t bytes = bytesOf(info.pixelType);
    const OrderedJson metadata{
        {"shape", dimensions_.listOf([&](int axis) { return size[axis]; }, info.channels)},
        {"chunks", dimensions_.listOf([&](int axis) { return std::min(tile[axis], size[axis]); }, 1)},
        {"dtype", fmt::format("{}{}{}", bytes == 1 ? '|' : '<', numpyNameOf(info.pixelType)[0], bytes)},
        {"fill_value", 0},
        {"dimension_separator", "/"},
        {"compressor", {{"id", "blosc"}, {"cname", "zstd"}, {"clevel", 1}, {"shuffle", 1}}}};
    return OrderedJson{{"driver", "zarr"}, {"create", true}, {"open", true}, {"metadata", metadata}}.dump();
  }

  OrderedJson attributes() const {
    OrderedJson datasets = OrderedJson::array();
    for (const PyramidLevel& level : levels_) {
      const Geometry& grid = level.info.geometry;
      datasets.push_back({{"path", std::to_string(datasets.size())},
                          {"coordinateTransformations",
                           {dimensions_.transformation("scale", grid.spacing, 1),
                            dimensions_.transformation("translation", grid.origin, 0)}}});
    }
    const OrderedJson multiscale{{"version", "0.4"},
                                 {"name", draft_.finalName("")},
                                 {"axes", dimensions_.axes()},
                                 {"datasets", datasets},
                                 {"type", keepsLabels_ ? "mode" : "mean"}};
    return {{"_creator", {{"name", creator}}},
            {"multiscales", OrderedJson::array({multiscale})},
            {"omero", displayOf(levels_[0].info, ranges_)}};
  }

  fs::path path_;
  std::string_view ending_;
  Draft draft_;
  Geometry stated_;
  Dimensions dimensions_;
  std::vector<PyramidLevel> levels_;
  bool keepsLabels_;
  std::vector<ServedArray> arrays_;
  std::mutex mutex_;  // of the ranges
  std::vector<Range> ranges_;
  TileAssembler tiles_;
};

bool bearsOurName(const fs::path& folder) try {
  const std::optional<ZarrNode> node = readZarrNode(folder);
  return node && node->attributes.at("_creator").at("name") == creator;
} catch (const std::exception&) {
  return false;
}

bool isOurName(const std::string& name) {
  return name == ".zattrs" || name == ".zgroup" || name == ".zarray" ||
         name.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

std::unique_ptr<PartWriter> zarrWriterOf(const ImageInfo& info, const fs::path& path, const FileKind& kind,
                                         const StreamOptions& options) {
  checkZarrReplaceable(path);
  return std::make_unique<ZarrWriter>(info, withoutLastSlash(path), kind, options.keepsLabels);
}

void checkZarrReplaceable(const fs::path& output) {
  if (!isThere(withoutLastSlash(output))) return;
  if (!bearsOurName(output)) {
    throw Error(
        "{} exists and is no result of warpix, so it stays. Remove it, or choose another name for the "
        "output.",
        output.string());
  }
  for (const fs::path& file : fs::recursive_directory_iterator(output)) {
    if (isOurName(file.filename())) continue;
    throw Error(
        "{} was added to an earlier result, and would be lost. Move it, or choose another name for the "
        "output.",
        file.string());
  }
}

}  // namespace warpix
