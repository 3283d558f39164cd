#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "Common/Image/Image.h"

namespace warpix {

// What the folder of a group or an array says of itself, in Zarr 2 or 3.
struct ZarrNode {
  struct Array {
    std::string spec;  // for a ServedArray
    std::vector<int64_t> shape, chunk;
    PixelType type;                  // the smallest that holds its values
    std::vector<std::string> names;  // of its dimensions, if it has any
  };

  nlohmann::json attributes;  // an object: OME's own, wherever the version keeps them
  std::optional<Array> array;
};

// Nothing for any other folder. Throws Error, or nlohmann's exception if an entry is absent or of another
// type.
std::optional<ZarrNode> readZarrNode(const std::filesystem::path& folder);

}  // namespace warpix
