#include "Jobs/TransformFiles/ChainChecksum.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <cmath>

#include "Common/Base/Words.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/AffineFormTransform.h"
#include "Components/Transforms/FieldInParts.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

// Callers search these files for the names of keys, so it holds none.
constexpr std::string_view lead = "Checksum of the predecessor: ";

uint32_t continued(uint32_t checksum, std::vector<double> values) {
  for (double& value : values) value = std::round(value * 1e6) + 0.0;  // adding zero drops the sign of -0
  return crc32_gzip_refl(checksum, reinterpret_cast<const uint8_t*>(values.data()),
                         values.size() * sizeof(double));
}

}  // namespace

uint32_t checksumOf(const TransformBase& transform) {
  const FieldInParts* large = inParts(transform);
  if (large == nullptr)
    return continued(0, isField(transform) ? transform.grid()->values : plainFormOf(transform).parameters());
  uint32_t checksum = 0;
  forEachSmallPiece(large->source().info(), [&](const Region& piece) {
    checksum = continued(checksum, large->part(piece)->grid()->values);
  });
  return checksum;
}

std::string checksumLine(const TransformChain& initial) {
  return initial.links.empty()
             ? ""
             : fmt::format("\n// {}{}\n", lead, checksumOf(*initial.links.back().transform));
}

std::optional<uint32_t> checksumIn(std::string_view text) {
  const size_t at = text.rfind(lead);
  return at == std::string_view::npos ? std::nullopt : leadingNumber<uint32_t>(text.substr(at + lead.size()));
}

bool endsWithChecksum(const TransformChain& chain, uint32_t checksum) {
  return chain.links.empty() || checksumOf(*chain.links.back().transform) == checksum;
}

std::string mismatchText(const std::string& naming, const std::string& predecessor) {
  return fmt::format(
      "{0} was computed on top of another transform than {1} now holds, so the chain may mix two runs. "
      "Register again, or restore that file. If the change is meant, delete the checksum line of {0}.",
      naming, predecessor);
}

}  // namespace warpix
