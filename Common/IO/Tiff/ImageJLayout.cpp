// ImageJ's description: lines of key=value.

#include <algorithm>
#include <cmath>

#include "Common/Base/Words.h"
#include "Common/IO/Tiff/TiffLayout.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

using Role = PageAxis::Role;

class Description {
 public:
  explicit Description(std::string_view text) {
    while (!text.empty()) {
      std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      line = line.substr(0, line.find_last_not_of(' ') + 1);
      if (const size_t sign = line.find('='); sign != std::string::npos)
        values_[line.substr(0, sign)] = line.substr(sign + 1);
    }
  }

  std::string_view text(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? "" : found->second;
  }

  int64_t count(std::string_view key) const {
    if (text(key).empty()) return 1;
    const int count = numberIn<int>(text(key)).value_or(-1);
    if (count < 0) throw damagedFile(fmt::format("it has {} {}", quotedWord(text(key)), key));
    return std::max(count, 1);
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

void readLengths(const Description& description, const TiffHead& head, bool hasSlices, PlaneStack& stack) {
  const std::string_view unit = description.text("unit");
  const bool isNamed = !unit.empty() && !unit.starts_with("pixel");
  const std::optional<double> length = isNamed ? millimetresPer(unit) : head.millimetresPerUnit;
  if (isNamed && !length)
    stack.warnings.push_back(fmt::format("its unit {} is unknown, and taken for mm.", quotedWord(unit)));
  const auto lengthOf = [&](std::string_view key) {
    return millimetresPer(description.text(key)).value_or(length.value_or(1));
  };
  // This one pair is ImageJ's way to show in microns a resolution per centimetre.
  const bool isPerCentimetre = unit == "um" && head.millimetresPerUnit == 10;
  const auto [x, y] = head.resolution.value_or(std::array{1.0, 1.0});
  VoxelSize& size = stack.voxelSize;
  size.hasUnit = length.has_value();
  size.x = (isPerCentimetre ? 10 : lengthOf("unit")) / x;
  size.y = (isPerCentimetre ? 10 : lengthOf("yunit")) / y;
  // ImageJ leaves out a spacing of 1.
  size.assumedZ = lengthOf("zunit");
  if (const std::optional<double> spacing = stepIn(description.text("spacing")); spacing || hasSlices)
    size.z = spacing.value_or(1) * size.assumedZ;
}

void readTime(const Description& description, PlaneStack& stack) {
  const std::optional<double> interval = stepIn(description.text("finterval"));
  if (!interval) return;
  const std::string_view unit = description.text("tunit");
  stack.voxelSize.secondsPerUnit = unit.empty() ? 1 : secondsPer(unit);
  stack.voxelSize.seconds = *interval * stack.voxelSize.secondsPerUnit.value_or(1);
}

// Only unsigned 8 and 16-bit pixels have one. Function 0 is the straight line.
void readCalibration(const Description& description, PixelType type, PlaneStack& stack) {
  if (description.text("cf").empty() || (type != PixelType::UInt8 && type != PixelType::UInt16)) return;
  const Calibration line{numberIn(description.text("c0")).value_or(NAN),
                         numberIn(description.text("c1")).value_or(NAN)};
  if (description.text("cf") != "0" || !std::isfinite(line.offset + line.slope))
    stack.warnings.emplace_back(
        "its calibration is no straight line, and so the values are the stored ones.");
  else if (line != Calibration{})
    stack.calibration = line;
}

std::vector<PageAxis> axesOf(const Description& description, const TiffLayout& layout) {
  const int64_t slices = description.count("slices"), frames = description.count("frames");
  int64_t channels = description.count("channels");
  // Bio-Formats counts the samples of a colour page as channels.
  if (channels == layout.pages[0].format.samples && slices * frames == std::ssize(layout.pages)) channels = 1;
  std::string order = lowerCase(description.text("order"));  // which tifffile may state
  if (!std::ranges::is_permutation(order, std::string_view("czt"))) order = "czt";
  std::vector<PageAxis> axes;
  for (const char letter : order) {
    axes.push_back(letter == 'c'   ? PageAxis{Role::Channel, channels}
                   : letter == 'z' ? PageAxis{Role::Slice, slices}
                                   : PageAxis{Role::Frame, frames});
  }
  return axes;
}

}  // namespace

std::optional<TiffLayout> imageJLayoutOf(const TiffContent& content) {
  const std::string& text = content.head.description;
  if (!text.starts_with("ImageJ=") && !text.starts_with("SCIFIO=")) return std::nullopt;
  const Description description(text);
  TiffLayout layout = plainLayoutOf(content);
  std::vector<PageAxis> axes = axesOf(description, layout);
  double planes = 1;
  for (const PageAxis& axis : axes) planes *= static_cast<double>(axis.size);
  const bool isPlain = planes == static_cast<double>(description.count("slices"));
  if (isPlain) {
    planes = std::max(planes, static_cast<double>(description.count("images")));
    axes.clear();
  }
  const auto pages = static_cast<double>(layout.pages.size());
  if (planes < pages && !isPlain) {
    throw Error("it has {} pages, and its channels, slices and frames make {}. Save it again from ImageJ.",
                pages, planes);
  }
  if (planes <= pages || findPlanes(layout, planes, content)) layout.axes = axes;

  layout.stack.paletteIsForDisplay = true;
  readLengths(description, content.head, isPlain ? planes > 1 : description.count("slices") > 1,
              layout.stack);
  readTime(description, layout.stack);
  readCalibration(description, layout.pages[0].format.type, layout.stack);
  return layout;
}

}  // namespace warpix
