#include "Common/IO/Zarr/Multiscales.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/ZarrFolders.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Axes = std::vector<Multiscales::Axis>;

std::string textIn(const Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<std::string>() : "";
}

Json listIn(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_array() ? object[key] : Json::array();
}

fs::path childOf(const fs::path& folder, const Json& name) {
  const fs::path path = fs::path(name.get<std::string>()).lexically_normal();
  if (path.is_absolute() || std::ranges::count(path, "..") > 0)
    throw Error("a part of it is in {}, outside its folder. Export it again.", name.dump());
  return folder / path;
}

Axes axesNamed(std::string_view letters) {
  Axes axes;
  for (const char letter : letters) axes.push_back({{letter}});
  return axes;
}

// Version 0.3 has only their names, and those before it always have five.
Axes axesOf(const Json& multiscale) {
  if (multiscale.contains("coordinateSystems"))
    throw Error("it is OME-Zarr 0.6 or later, which is not read yet. Export it as version 0.4 or 0.5.");
  if (!multiscale.contains("axes")) return axesNamed("tczyx");
  Axes axes;
  for (const Json& axis : multiscale["axes"]) {
    axes.push_back(axis.is_string()
                       ? Multiscales::Axis{axis}
                       : Multiscales::Axis{axis.at("name"), textIn(axis, "type"), textIn(axis, "unit")});
  }
  return axes;
}

bool hasTransformation(const Json& owner, std::string_view type) {
  return std::ranges::any_of(listIn(owner, "coordinateTransformations"),
                             [&](const Json& step) { return textIn(step, "type") == type; });
}

void applyTransformations(const Json& owner, Multiscales::Level& level) {
  for (const Json& step : listIn(owner, "coordinateTransformations")) {
    const std::string type = step.at("type");
    if (type == "identity") continue;
    if ((type != "scale" && type != "translation") || !step.contains(type)) {
      throw Error("it is placed by {}. Export it with a list of numbers for its scale and its translation.",
                  step.dump().substr(0, 80));
    }
    const std::vector<double> numbers = step[type];
    if (numbers.size() != level.scale.size())
      throw damagedFile(
          fmt::format("a {} has {} numbers for {} axes", type, numbers.size(), level.scale.size()));
    for (size_t axis = 0; axis < numbers.size(); ++axis) {
      if (type == "scale") level.scale[axis] *= numbers[axis];
      level.translation[axis] =
          type == "scale" ? level.translation[axis] * numbers[axis] : level.translation[axis] + numbers[axis];
    }
  }
}

Multiscales::Level levelOf(const fs::path& folder, const ZarrNode::Array& array) {
  return {folder, array, std::vector(array.shape.size(), 1.0), std::vector(array.shape.size(), 0.0)};
}

// Bio-Formats gives an RGB picture channels that are shown in these colours.
bool showsColours(const Json& attributes) {
  const Json channels = listIn(attributes.value("omero", Json()), "channels");
  constexpr std::array colours{"ff0000", "00ff00", "0000ff"};
  if (channels.size() != 3 && (channels.size() != 4 || lowerCase(textIn(channels[3], "label")) != "alpha"))
    return false;
  return std::equal(colours.begin(), colours.end(), channels.begin(),
                    [](const char* own, const Json& channel) {
                      return channel.contains("color") && channel["color"].is_string() &&
                             lowerCase(textIn(channel, "color")) == own;
                    });
}

Multiscales imageOf(const fs::path& folder, const Json& attributes, const Json& multiscale, size_t first) {
  Multiscales image{.axes = axesOf(multiscale), .levels = {}, .isColour = showsColours(attributes)};
  const Json& datasets = multiscale.at("datasets");
  for (size_t at = first; at == first || at < datasets.size(); ++at) {
    const Json& dataset = datasets.at(at);
    const fs::path place = childOf(folder, dataset.at("path"));
    const std::optional<ZarrNode> node = readZarrNode(place);
    if (!node || !node->array || node->array->shape.size() != image.axes.size()) {
      if (at > first) continue;  // it can be computed
      throw damagedFile(fmt::format("{} is no array with {} axes", place.string(), image.axes.size()));
    }
    Multiscales::Level& level = image.levels.emplace_back(levelOf(place, *node->array));
    applyTransformations(dataset, level);
    applyTransformations(multiscale, level);
  }
  for (const Json& dataset : datasets) {
    image.statesScales |= hasTransformation(dataset, "scale");
    image.statesOffsets |= hasTransformation(dataset, "translation");
  }
  return image;
}

// A level that is named by its own path lies where the image above it says.
std::optional<Multiscales> levelIn(const fs::path& array) {
  const fs::path own = fs::canonical(array);
  for (fs::path folder = own.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    const std::optional<ZarrNode> group = readZarrNode(folder);
    if (!group) break;
    for (const Json& multiscale : listIn(group->attributes, "multiscales")) {
      const Json datasets = listIn(multiscale, "datasets");
      for (size_t at = 0; at < datasets.size(); ++at) {
        if (childOf(folder, datasets[at].at("path")) / "" == own / "")
          return imageOf(folder, group->attributes, multiscale, at);
      }
    }
  }
  return std::nullopt;
}

Multiscales plainImageOf(const fs::path& folder, const ZarrNode::Array& array) {
  const size_t rank = array.shape.size();
  if (rank < 2 || rank > 5) throw Error("its array has {} axes. Export it with 2 to 5.", rank);
  Multiscales image{.axes = {}, .levels = {levelOf(folder, array)}};
  for (const std::string& name : array.names) image.axes.push_back({lowerCase(name)});
  const auto has = [&](const char* name) {
    return std::ranges::count(image.axes, name, &Multiscales::Axis::name);
  };
  if (image.axes.size() == rank && has("x") == 1 && has("y") == 1) return image;
  const int64_t last = array.shape.back();
  image.isColour = rank > 2 && array.type == PixelType::UInt8 && (last == 3 || last == 4);
  const std::string_view letters = std::string_view(image.isColour ? "tzyxc" : "tczyx").substr(5 - rank);
  image.axes = axesNamed(letters);
  if (rank > 3)
    image.warnings.push_back(fmt::format("it does not name its axes, which are taken as {}.", letters));
  return image;
}

Error noImage(const fs::path& folder, const Json& attributes) {
  const auto firstOf = [&](const char* kind, const char* list) {
    return childOf(folder, attributes[kind].at(list).at(0).at("path"));
  };
  if (attributes.contains("plate"))
    return Error("it is a plate. Name one of its images, such as {}.",
                 (firstOf("plate", "wells") / "0").string());
  if (attributes.contains("well"))
    return Error("it is a well. Name one of its images, such as {}.", firstOf("well", "images").string());
  std::vector<std::string> names;
  for (const fs::path& child : fs::directory_iterator(folder)) {
    if (isZarrFolder(child)) names.push_back(child.filename());
  }
  if (names.empty()) return Error("it is a Zarr group without an image. Export it again.");
  std::ranges::sort(names);
  return Error("it is a Zarr group, and no image. Name one of its {} members, such as {}.", names.size(),
               (folder / names[0]).string());
}

Multiscales imageAt(const fs::path& folder, const ZarrNode& node) {
  if (node.array) {
    std::optional<Multiscales> level = levelIn(folder);
    return level ? std::move(*level) : plainImageOf(folder, *node.array);
  }
  const Json multiscales = listIn(node.attributes, "multiscales");
  if (multiscales.empty()) throw noImage(folder, node.attributes);
  return imageOf(folder, node.attributes, multiscales[0], 0);
}

}  // namespace

Multiscales readMultiscales(const fs::path& folder) try {
  const ZarrNode node = readZarrNode(folder).value();
  const Json &attributes = node.attributes, labels = listIn(attributes, "labels");
  const bool isSeries = attributes.contains("bioformats2raw.layout") && !attributes.contains("plate");
  if (attributes.contains("multiscales") || (!isSeries && labels.size() != 1)) return imageAt(folder, node);
  const fs::path first = isSeries ? folder / "0" : childOf(folder, labels[0]);
  const std::optional<ZarrNode> member = readZarrNode(first);
  if (!member) throw damagedFile(fmt::format("{} is missing", first.string()));
  Multiscales image = imageAt(first, *member);
  if (isSeries && isZarrFolder(folder / "1"))
    image.warnings.push_back(fmt::format("it holds several images, of which {} is read.", first.string()));
  return image;
} catch (const Json::exception& problem) {
  const std::string_view text = problem.what();
  throw damagedFile(fmt::format("its metadata: {}", text.substr(text.find("] ") + 2)));
}

}  // namespace warpix
