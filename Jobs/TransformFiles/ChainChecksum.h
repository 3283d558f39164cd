#pragma once

// A transform file names its predecessor, and another run can replace that file. A comment with the
// predecessor's checksum lets this be noticed. Other programs ignore it, and drop it when they rewrite a
// file.

#include <cstdint>
#include <string>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// Of the parameters, or of a field's displacements, to six decimals.
uint32_t checksumOf(const TransformBase& transform);

// The last line of a file whose transform follows this chain. Empty if the chain is.
std::string checksumLine(const TransformChain& initial);

struct NamingFile {
  std::string name{};
  std::optional<uint32_t> checksum{};  // of its predecessor
};
NamingFile namingFileOf(const ParameterMap& keys);

// Warns if the file `naming` has the checksum of another transform than the `links` of its predecessor.
void checkPredecessor(const NamingFile& naming, const std::string& predecessor, const TransformChain& links,
                      std::vector<std::string>& warnings);

}  // namespace warpix
