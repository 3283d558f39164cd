#include "Jobs/TransformFiles/PackedChain.h"

#include "Common/Parameters/ParameterText.h"
#include "Components/Factory/TransformReaders.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {

std::vector<PackedLink> packChain(const TransformChain& chain, int dimension) {
  std::vector<PackedLink> links;
  for (const auto& [transform, combination] : chain.links) {
    const ParameterMap keys =
        transformFileKeys(*transform, {.fixedGrid = {.dimension = dimension}, .combination = combination});
    links.push_back({formatParameters(keys), std::nullopt});
    if (!isField(*transform)) continue;
    const Source displacements = displacementsOf(*transform);
    links.back().field = displacements.read(displacements.info().geometry.whole());
  }
  return links;
}

TransformChain unpackChain(const std::vector<PackedLink>& links, int dimension, const std::string& source) {
  TransformChain chain;
  for (const PackedLink& link : links) {
    const ParameterMap keys = parseParameters(link.keys, source);
    const auto field = [&](const std::string& /*key*/) { return Source(link.field.value()); };
    // The links lie as the transform has placed them, so their directions always count.
    chain.links.push_back({readTransform({keys, dimension, true, {}, field}), combinationOf(keys)});
  }
  return chain;
}

}  // namespace warpix
