// tifffile's own description: the shape of the array, and perhaps a letter for each axis, in JSON.

#include <nlohmann/json.hpp>

#include "Common/IO/Tiff/TiffLayout.h"

namespace warpix {
namespace {

using Role = PageAxis::Role;

Role roleOf(char letter) {
  switch (letter) {  // clang-format off
    case 'Z': case 'z': return Role::Slice;
    case 'T': case 't': return Role::Frame;
    case 'C': case 'c': case 'S': case 's': case 'E': return Role::Channel;
    default: return Role::Unnamed;
  }  // clang-format on
}

// Those longer than 1, the slowest first. None unless the text is such a description.
std::vector<PageAxis> axesIn(std::string text) {
  // Python writes these among the user's own entries, although JSON has no such numbers.
  for (const std::string_view word : {"NaN", "Infinity"}) {
    for (size_t at = 0; (at = text.find(word, at)) != std::string::npos;)
      text.replace(at, word.size(), word.size(), '1');
  }
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.contains("shape") || !json["shape"].is_array()) return {};
  const nlohmann::json& shape = json["shape"];
  std::string letters =
      json.contains("axes") && json["axes"].is_string() ? json["axes"].get<std::string>() : "";
  if (letters.size() != shape.size()) letters.assign(shape.size(), 'Q');
  std::vector<PageAxis> axes;
  for (size_t at = 0; at < shape.size(); ++at) {
    if (!shape[at].is_number_integer()) return {};
    if (const auto size = shape[at].get<int64_t>(); size > 1) axes.push_back({roleOf(letters[at]), size});
  }
  return axes;
}

}  // namespace

std::optional<TiffLayout> shapedLayoutOf(const TiffContent& content) {
  std::vector<PageAxis> axes = axesIn(content.head.description);
  if (axes.empty()) return std::nullopt;
  TiffLayout layout = plainLayoutOf(content);
  const TiffPage page = layout.pages[0];
  if (page.depth > 1) return layout;

  // The last axes lie within a page.
  const auto take = [&](bool isThere) -> std::optional<PageAxis> {
    if (!isThere || axes.empty()) return std::nullopt;
    const PageAxis last = axes.back();
    axes.pop_back();
    return last;
  };
  std::optional<PageAxis> samples = take(page.format.samples > 1 && !page.isPlanar);
  for (const int64_t length : {page.format.width, page.format.height}) {
    if (const std::optional<PageAxis> axis = take(length > 1); axis && axis->role == Role::Channel)
      throw Error("its channels are stored as rows or columns. Save it with the axes in the order ZCYX.");
  }
  if (page.isPlanar) samples = take(true);

  double planes = 1;
  for (const PageAxis& axis : axes) planes *= static_cast<double>(axis.size);
  const auto pages = static_cast<double>(layout.pages.size());
  if (planes > pages && !findPlanes(layout, planes, content)) return layout;
  if (planes < pages) {
    // A writer that adds planes or slabs one by one describes each for itself.
    if (axes.empty() || (axes.size() == 1 && axes[0].role <= Role::Unnamed)) return layout;
    layout.pages.resize(static_cast<size_t>(planes));
    layout.reductions.clear();
    layout.stack.warnings.emplace_back("it holds several images, of which the first is read.");
  }
  // tifffile takes any axis of three or four planes for colours, unless it is told otherwise.
  if (samples && samples->size == page.format.samples &&
      (samples->role == Role::Slice || samples->role == Role::Frame)) {
    layout.splitsSamples = true;
    axes.push_back(*samples);
  }
  layout.axes.assign(axes.rbegin(), axes.rend());
  return layout;
}

}  // namespace warpix
