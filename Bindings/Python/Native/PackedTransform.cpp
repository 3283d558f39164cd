#include "Bindings/Python/Native/PackedTransform.h"

#include "Common/Parameters/ParameterText.h"
#include "Components/Transforms/CoordinateKeys.h"
#include "Jobs/TransformFiles/PackedChain.h"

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
  std::vector<PickledLink> links;
  for (const auto& [keys, field] : packChain(stored.chain, stored.dimension))
    links.emplace_back(nb::bytes(keys.data(), keys.size()), field);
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
  std::vector<PackedLink> own;
  own.reserve(links.size());
  for (const auto& [text, field] : links) own.push_back({{text.c_str(), text.size()}, field});
  const TransformChain chain = unpackChain(own, source);
  const ParameterMap outer = unpackKeys(keys, source);
  return {{chain, dimension, outer, movingGrid, isInverse, coordinatesIn(outer).value_or(Coordinates::Itk52)},
          files};
}

}  // namespace warpix::python
