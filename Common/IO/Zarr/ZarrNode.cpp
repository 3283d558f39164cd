#include "Common/IO/Zarr/ZarrNode.h"

#include <algorithm>

#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/ZarrFolders.h"
#include "Common/Image/PixelType.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Python writes these words, which JSON lacks.
std::string withoutNonFinite(std::string text) {
  for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at))
      text.replace(at, word.size(), "null");
  }
  return text;
}

Json objectIn(const fs::path& file) {
  if (!isThere(file)) return Json::object();
  const std::string text = InputFile(file).text();
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) json = Json::parse(withoutNonFinite(text), nullptr, false);
  if (!json.is_object()) throw damagedFile(fmt::format("{} holds no JSON object", file.string()));
  return json;
}

// As "uint16", or in Zarr 2 as "<u2".
PixelType typeOf(const Json& stated) {
  std::string name = stated.is_string() ? stated.get<std::string>() : "";
  if (name.size() == 3) {
    const std::string kind = name[1] == 'u' ? "uint" : name[1] == 'i' ? "int" : name[1] == 'f' ? "float" : "";
    name = name[1] == 'b' ? "bool" : kind + std::to_string(8 * (name[2] - '0'));
  }
  if (name == "bool") return PixelType::UInt8;
  if (name == "float16") return PixelType::Float32;
  if (const std::optional<PixelType> type = pixelTypeNamed(name)) return *type;
  throw Error("its values are of the type {}. Export it with integers or real numbers.", stated.dump());
}

std::vector<std::string> namesIn(const Json& list) {
  const bool areAllNamed = list.is_array() && std::ranges::all_of(list, &Json::is_string);
  return areAllNamed ? list.get<std::vector<std::string>>() : std::vector<std::string>();
}

ZarrNode nodeOfVersion2(const fs::path& folder) {
  ZarrNode node{objectIn(folder / ".zattrs"), {}};
  if (!isThere(folder / ".zarray")) return node;
  const Json array = objectIn(folder / ".zarray");
  node.array = {R"({"driver":"zarr"})", array.at("shape"), array.at("chunks"), typeOf(array.at("dtype")),
                namesIn(node.attributes.value("_ARRAY_DIMENSIONS", Json()))};
  return node;
}

ZarrNode nodeOfVersion3(const fs::path& folder) {
  const Json all = objectIn(folder / "zarr.json"), attributes = all.value("attributes", Json::object());
  ZarrNode node{attributes.value("ome", attributes), {}};
  if (all.at("node_type") != "array") return node;
  Json chunk = all.at("chunk_grid").at("configuration").at("chunk_shape");
  for (const Json& codec : all.at("codecs")) {
    if (codec.is_object() && codec.at("name") == "sharding_indexed")
      chunk = codec.at("configuration").at("chunk_shape");
  }
  node.array = {R"({"driver":"zarr3"})", all.at("shape"), chunk, typeOf(all.at("data_type")),
                namesIn(all.value("dimension_names", Json()))};
  return node;
}

}  // namespace

bool isZarrFolder(const fs::path& path) {
  return std::ranges::any_of(std::array{"zarr.json", ".zarray", ".zgroup"},
                             [&](const char* name) { return isThere(path / name); });
}

std::optional<ZarrNode> readZarrNode(const fs::path& folder) {
  if (!isZarrFolder(folder)) return std::nullopt;
  ZarrNode node = isThere(folder / "zarr.json") ? nodeOfVersion3(folder) : nodeOfVersion2(folder);
  if (node.array && node.array->chunk.size() != node.array->shape.size())
    throw damagedFile("its chunks have other axes than its shape");
  return node;
}

}  // namespace warpix
