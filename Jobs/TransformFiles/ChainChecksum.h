#pragma once

// A transform file names its predecessor, and another run can replace that file. A comment with the
// predecessor's checksum tells which file is meant. Other programs ignore it, and drop it when they rewrite a
// file.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "Components/Transforms/TransformChain.h"

namespace warpix {

// Of the parameters, or of a field's displacements, to six decimals.
uint32_t checksumOf(const TransformBase& transform);

// The last line of a file whose transform follows this chain. Empty if the chain is.
std::string checksumLine(const TransformChain& initial);

// What that line says, if a file's text has it.
std::optional<uint32_t> checksumIn(std::string_view text);
bool endsWithChecksum(const TransformChain& chain, uint32_t checksum);

std::string mismatchText(const std::string& naming, const std::string& predecessor);

}  // namespace warpix
