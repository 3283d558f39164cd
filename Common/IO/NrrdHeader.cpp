#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>

#include "Common/Base/Words.h"
#include "Common/IO/ImageHeader.h"

namespace warpix {
namespace {

std::string squeezed(std::string text) {
  std::erase(text, ' ');
  return lowerCase(text);
}

// Field names lose their blanks, as "data file" and "datafile" are the same.
using Fields = std::map<std::string, std::string>;

Fields readFields(std::istream& file) {
  Fields fields;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) break;
    const size_t colon = line.find(": ");
    if (colon != std::string::npos) fields[squeezed(line.substr(0, colon))] = line.substr(colon + 2);
  }
  return fields;
}

bool hasImageOrder(Fields& fields, const ImageInfo& info) {
  std::vector<int64_t> expected(info.geometry.size.begin(),
                                info.geometry.size.begin() + info.geometry.dimension);
  if (info.channels > 1) expected.insert(expected.begin(), info.channels);
  std::istringstream sizes(fields["sizes"]);
  if (expected != std::vector<int64_t>(std::istream_iterator<int64_t>(sizes), {})) return false;
  const std::string kinds = squeezed(fields["kinds"]);
  const auto isFirst = [&](const char* kind) { return kinds.starts_with(kind); };
  return info.channels == 1 ||
         std::ranges::none_of(std::array{"domain", "space", "time", "none", "?"}, isFirst);
}

}  // namespace

std::optional<StoredPixels> storedNrrdPixels(const std::filesystem::path& path, const ImageInfo& info) {
  std::ifstream file(path, std::ios::binary);
  Fields fields = readFields(file);
  const std::string encoding = squeezed(fields["encoding"]);
  StoredPixels stored{.file = path, .isCompressed = encoding == "gzip" || encoding == "gz"};
  stored.isBigEndian = squeezed(fields["endian"]) == "big";
  stored.type = info.pixelType;
  if ((!stored.isCompressed && encoding != "raw") || !hasImageOrder(fields, info)) return std::nullopt;
  for (const char* skip : {"byteskip", "lineskip"}) {
    if (fields.contains(skip) && squeezed(fields[skip]) != "0") return std::nullopt;
  }
  if (fields.contains("datafile")) {
    stored.file = path.parent_path() / fields["datafile"];
    // Lists and patterns name no single file.
    return std::filesystem::is_regular_file(stored.file) ? std::optional(stored) : std::nullopt;
  }
  if (!file) return std::nullopt;
  stored.start = file.tellg();
  return stored;
}

}  // namespace warpix
