// OME-TIFF: the first page's description is OME-XML, whose TiffData elements give each plane's page.

#include <algorithm>
#include <pugixml.hpp>
#include <set>

#include "Common/Base/Words.h"
#include "Common/IO/Tiff/TiffLayout.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Node = pugi::xml_node;
using Role = PageAxis::Role;

// Whatever prefix their namespace has.
std::vector<Node> childrenOf(Node parent, std::string_view name) {
  std::vector<Node> children;
  for (const Node child : parent.children()) {
    const std::string_view own = child.name();
    if (own.substr(own.find(':') + 1) == name) children.push_back(child);
  }
  return children;
}

Node childOf(Node parent, std::string_view name) {
  const std::vector<Node> children = childrenOf(parent, name);
  return children.empty() ? Node() : children[0];
}

int64_t numberOf(Node node, const std::string& name, int64_t otherwise) {
  const pugi::xml_attribute attribute = node.attribute(name.c_str());
  if (attribute.empty()) return otherwise;
  const int number = numberIn<int>(Words(attribute.value()).next()).value_or(-1);
  if (number < 0) throw damagedFile(fmt::format("its {} is {}", name, quotedWord(attribute.value())));
  return number;
}

Node parse(const std::string& text, pugi::xml_document& document) {
  const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size());
  if (result.status != pugi::status_ok)
    throw damagedFile(fmt::format("its OME-XML: {}", result.description()));
  return childOf(document, "OME");
}

// Another file of the same set.
fs::path siblingOf(const fs::path& path, const std::string& name) {
  const std::string plain = name.substr(name.starts_with("./") ? 2 : 0);
  if (plain.find_first_of("/\\") != std::string::npos) {
    throw Error("a part of it is in {}, outside its folder. Export it as one file.", quotedWord(name));
  }
  fs::path sibling = path.parent_path() / plain;
  if (!isFile(sibling))
    throw Error("a part of it is in {}, which is missing. Put that file beside it.", plain);
  return sibling;
}

std::vector<PageAxis> axesOf(Node pixels, std::string_view order, int samples) {
  std::vector<PageAxis> axes;
  for (const char letter : order) {
    int64_t size = std::max<int64_t>(numberOf(pixels, std::string("Size") + letter, 1), 1);
    if (letter == 'C' && size % samples == 0) size /= samples;
    axes.push_back({letter == 'Z' ? Role::Slice : letter == 'T' ? Role::Frame : Role::Channel, size});
  }
  return axes;
}

// The pages of the files of a set, which are read when they are asked for.
class FileSet {
 public:
  FileSet(const TiffContent& content, std::string uuid, const std::vector<Node>& blocks)
      : content_(content), uuid_(std::move(uuid)) {
    std::set<std::string_view> names;
    for (const Node block : blocks) names.insert(childOf(block, "UUID").attribute("FileName").value());
    hasOneName_ = names.size() <= 1;
  }

  // A file that was renamed still has its old name in the description.
  const std::vector<TiffPage>& pagesOf(Node block) {
    const Node uuid = childOf(block, "UUID");
    const std::string name = uuid.attribute("FileName").value(), identity = uuid.child_value();
    const bool areKnown = !uuid_.empty() && !identity.empty();
    const bool isOwn = name.empty() || name == content_.file.path().filename() ||
                       (hasOneName_ ? !areKnown || identity == uuid_ : areKnown && identity == uuid_);
    if (isOwn) return content_.pages;
    if (!others_.contains(name)) {
      const fs::path sibling = siblingOf(content_.file.path(), name);
      try {
        others_[name] = readTiffPages(TiffFile(sibling)).pages;
      } catch (const Error& problem) {
        throw Error("{}: {}", name, problem.what());
      }
    }
    return others_[name];
  }

  size_t pageCount() const {
    size_t count = content_.pages.size();
    for (const auto& [name, pages] : others_) count += pages.size();
    return count;
  }

 private:
  const TiffContent& content_;
  std::string uuid_;
  bool hasOneName_;
  std::map<std::string, std::vector<TiffPage>> others_;
};

// Returns false if planes are missing.
bool findPages(Node pixels, const std::string& uuid, const TiffContent& content, TiffLayout& layout) {
  std::string_view order = pixels.attribute("DimensionOrder").as_string("XYZCT");
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order.substr(2), std::string_view("ZCT")))
    throw damagedFile(fmt::format("its DimensionOrder is {}", quotedWord(order)));
  order.remove_prefix(2);
  std::vector<Node> blocks = childrenOf(pixels, "TiffData");
  if (blocks.empty()) blocks.emplace_back();
  FileSet files(content, uuid, blocks);
  for (const Node block : blocks) files.pagesOf(block);

  const std::vector<TiffPage>& firstPages = files.pagesOf(blocks[0]);
  const int64_t firstPage = numberOf(blocks[0], "IFD", 0);
  if (firstPage >= std::ssize(firstPages)) return false;
  const std::vector<PageAxis> axes = axesOf(pixels, order, firstPages[firstPage].format.samples);
  double count = 1;
  for (const PageAxis& axis : axes) count *= static_cast<double>(axis.size);
  if (count > static_cast<double>(files.pageCount())) return false;

  std::vector<const TiffPage*> planes(static_cast<size_t>(count));
  for (const Node block : blocks) {
    int64_t plane = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const int64_t place = numberOf(block, std::string("First") + order[axis], 0);
      if (place >= axes[axis].size) throw damagedFile("its OME-XML places a plane outside the image");
      plane = plane * axes[axis].size + place;
    }
    const std::vector<TiffPage>& pages = files.pagesOf(block);
    const int64_t first = numberOf(block, "IFD", 0), all = std::ssize(pages);
    const int64_t stated =
        numberOf(block, "PlaneCount", numberOf(block, "NumPlanes", block.attribute("IFD").empty() ? all : 1));
    for (int64_t at = 0; at < std::min({stated, all - first, std::ssize(planes) - plane}); ++at)
      planes[plane + at] = &pages[first + at];
  }
  if (std::ranges::count(planes, nullptr) > 0) return false;
  for (const TiffPage* page : planes) layout.pages.push_back(*page);
  layout.axes = axes;
  return true;
}

void readSteps(Node pixels, VoxelSize& size) {
  const auto unitOf = [&](const std::string& name) {
    return millimetresPer(pixels.attribute((name + "Unit").c_str()).as_string("µm"));
  };
  const auto lengthOf = [&](const std::string& name) {
    const std::optional<double> step = stepIn(pixels.attribute(name.c_str()).value()), unit = unitOf(name);
    return step && unit ? std::optional(*step * *unit) : std::nullopt;
  };
  const std::optional<double> x = lengthOf("PhysicalSizeX"), y = lengthOf("PhysicalSizeY");
  if (x || y) {
    size.x = x ? x : y;
    size.y = y ? y : x;
    size.assumedZ = unitOf("PhysicalSizeX").value_or(1);
  }
  size.z = lengthOf("PhysicalSizeZ");
  if (const std::optional<double> step = stepIn(pixels.attribute("TimeIncrement").value())) {
    size.secondsPerUnit = secondsPer(pixels.attribute("TimeIncrementUnit").as_string("s"));
    size.seconds = *step * size.secondsPerUnit.value_or(1);
  }
}

}  // namespace

std::optional<TiffLayout> omeLayoutOf(const TiffContent& content) {
  const std::string& text = content.head.description;
  if (!Words(text).next().starts_with('<') ||
      (text.find("<OME") == std::string::npos && text.find(":OME ") == std::string::npos))
    return std::nullopt;
  pugi::xml_document document;
  Node root = parse(text, document);
  if (root.empty()) return std::nullopt;
  const std::string uuid = root.attribute("UUID").value();
  const bool isLonePlane = content.standing == Standing::InFolder && content.pages.size() == 1;
  if (const Node pointer = childOf(root, "BinaryOnly"); !pointer.empty()) {
    const fs::path path = siblingOf(content.file.path(), pointer.attribute("MetadataFile").value());
    const bool isXml = lowerCase(path.extension().string()).find("tif") == std::string::npos;
    root = parse(isXml ? InputFile(path).text() : readTiffPages(TiffFile(path)).head.description, document);
  }

  // Of a set's images, the first that this file has a part of.
  std::vector<Node> images = childrenOf(root, "Image");
  const auto isHere = [&](Node image) {
    return std::ranges::any_of(childrenOf(childOf(image, "Pixels"), "TiffData"), [&](Node block) {
      const Node own = childOf(block, "UUID");
      return own.empty() || own.child_value() == uuid ||
             own.attribute("FileName").value() == content.file.path().filename();
    });
  };
  const auto others = std::ranges::stable_partition(images, isHere);
  const Node pixels = childOf(images.empty() ? Node() : images[0], "Pixels");
  if (pixels.empty()) throw damagedFile("its OME-XML tells of no image");

  TiffLayout layout = emptyLayoutOf(content.head);
  if (isLonePlane || !findPages(pixels, uuid, content, layout)) {
    if (!isCutOut(layout, content))
      throw damagedFile("it lacks some of the planes that its OME-XML tells of");
    layout.pages = content.pages;
  } else {
    // Older writers describe each level as an image.
    addFollowingLevels(layout, content);
    if (const auto count = others.begin() - images.begin() - std::ssize(layout.reductions); count > 1)
      layout.stack.warnings.push_back(fmt::format("it holds {} images, of which the first is read.", count));
  }
  layout.stack.isColour = layout.pages[0].isColour;
  layout.stack.paletteIsForDisplay = true;
  readSteps(pixels, layout.stack.voxelSize);
  return layout;
}

}  // namespace warpix
