#pragma once

// A transform file names its predecessor, and another run can replace that file. A comment with the
// predecessor's checksum lets this be noticed. Other programs ignore it, and drop it when they rewrite a
// file.

#include <cstdint>
#include <optional>
#include <string>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// Of the parameters, or of a field's displacements, to six decimals.
uint32_t checksumOf(const TransformBase& transform);

// The last line of a file whose transform follows this chain. Empty if the chain is.
std::string checksumLine(const TransformChain& initial);

// What a file says of its predecessor.
class ChainChecksum {
 public:
  ChainChecksum() = default;  // says nothing
  explicit ChainChecksum(const ParameterMap& keys);

  // `links` are those that the predecessor's file holds.
  void check(const TransformChain& links, const std::string& predecessor,
             std::vector<std::string>& warnings) const;

 private:
  std::string source_;
  std::optional<uint32_t> checksum_;
};

}  // namespace warpix
