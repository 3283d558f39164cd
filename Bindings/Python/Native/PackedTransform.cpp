#include "Bindings/Python/Native/PackedTransform.h"

#include "Common/Parameters/ParameterText.h"
#include "Components/Factory/TransformReaders.h"
#include "Components/Transforms/CoordinateKeys.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix::python {
namespace {

nb::bytes packKeys(const ParameterMap& keys) {
  const std::string text = formatParameters(keys);
  return nb::bytes(text.data(), text.size());
}

ParameterMap unpackKeys(const nb::bytes& text, const std::string& source) {
  return parseParameters({text.c_str(), text.size()}, source);
}

}  // namespace

PackedTransform packTransform(const StoredTransform& stored) {
  std::vector<PackedLink> links;
  for (const auto& [transform, combination] : stored.chain.links) {
    const ParameterMap keys = transformFileKeys(
        *transform, {.fixedGrid = {.dimension = stored.dimension}, .combination = combination});
    std::optional<Image>& field = links.emplace_back(packKeys(keys), std::nullopt).second;
    if (!isField(*transform)) continue;
    const Source displacements = displacementsOf(*transform);
    field = displacements.read(displacements.info().geometry.whole());
  }
  ParameterMap keys = stored.keys;
  // They may have come from a predecessor.
  if (!coordinatesIn(keys)) writeCoordinateKeys(keys, stored.coordinates, {}, {});
  return {links,
          packKeys(keys),
          stored.keys.source(),
          stored.dimension,
          stored.movingGrid,
          stored.isInverse,
          stored.files};
}

StoredTransform unpackTransform(const PackedTransform& packed) {
  const auto& [links, keys, source, dimension, movingGrid, isInverse, files] = packed;
  TransformChain chain;
  for (const PackedLink& link : links) {
    const ParameterMap own = unpackKeys(link.first, source);
    const auto field = [&](const std::string& /*key*/) { return Source(link.second.value()); };
    // The links lie as the transform has placed them, so their directions always count.
    chain.links.push_back({readTransform({own, dimension, true, {}, field}), combinationOf(own)});
  }
  const ParameterMap outer = unpackKeys(keys, source);
  return {{chain, dimension, outer, movingGrid, isInverse, coordinatesIn(outer).value_or(Coordinates::Itk52)},
          files};
}

}  // namespace warpix::python
