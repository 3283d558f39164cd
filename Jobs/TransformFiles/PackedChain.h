#pragma once

// A chain as plain values, for another process.

#include "Common/Image/Image.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct PackedLink {
  std::string keys;            // as in a transform file
  std::optional<Image> field;  // if it is one
};

// A nested link, a combination, or a link for every frame comes after its own links.
std::vector<PackedLink> packChain(const TransformChain& chain, int dimension);
// `source` is for messages.
TransformChain unpackChain(const std::vector<PackedLink>& links, const std::string& source);

}  // namespace warpix
