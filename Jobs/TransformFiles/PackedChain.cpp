#include "Jobs/TransformFiles/PackedChain.h"

#include "Common/Parameters/ParameterText.h"
#include "Components/Factory/TransformReaders.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Transforms/SeriesTransforms.h"
#include "Components/Transforms/SlidingTransform.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

TransformChain takeLast(TransformChain& chain, int64_t count) {
  const auto start = chain.links.end() - std::clamp<int64_t>(count, 0, std::ssize(chain.links));
  TransformChain last{{start, chain.links.end()}};
  chain.links.erase(start, chain.links.end());
  return last;
}

std::vector<SubTransform> takeParts(TransformChain& chain, const ParameterMap& keys) {
  const auto files = keys.list<std::string>("SubTransforms");
  std::vector<SubTransform> parts(files.size());
  for (size_t part = parts.size(); part-- > 0;)
    parts[part] = {files[part], takeLast(chain, keys.find<int>("NumberOfLinks", part).value_or(0))};
  return parts;
}

}  // namespace

std::vector<PackedLink> packChain(const TransformChain& chain, int dimension) {
  std::vector<PackedLink> links;
  for (const auto& [transform, combination] : chain.links) {
    if (const NestedTransform* nested = asNested(*transform))
      std::ranges::move(packChain(nested->inner(), dimension), std::back_inserter(links));
    if (const EveryFrameTransform* lifted = asEveryFrame(*transform))
      std::ranges::move(packChain({{{lifted->frameAt(0)}}}, dimension - 1), std::back_inserter(links));
    TransformFileHeader header;
    header.combination = combination;
    header.fixedGrid.dimension = dimension;
    ParameterMap keys = transformFileKeys(*transform, header);
    if (const WeightedCombination* combined = asCombination(*transform)) {
      std::vector<int64_t> lengths;
      for (const SubTransform& part : combined->parts()) {
        std::ranges::move(packChain(part.chain, dimension), std::back_inserter(links));
        lengths.push_back(std::ssize(part.chain.links));
      }
      keys.set("NumberOfLinks", lengths);
    }
    links.push_back({formatParameters(keys), std::nullopt});
    if (const SlidingTransform* sliding = asSliding(*transform))
      links.back().field = sliding->labels().lookup.image();
    if (!isField(*transform)) continue;
    const Source displacements = displacementsOf(*transform);
    links.back().field = displacements.read(displacements.info().geometry.whole());
  }
  return links;
}

TransformChain unpackChain(const std::vector<PackedLink>& links, const std::string& source) {
  TransformChain chain;
  for (const PackedLink& link : links) {
    const ParameterMap keys = parseParameters(link.keys, source);
    const int dimension = keys.require<int>("FixedImageDimension");
    if (keys.require<std::string>("Transform") == EveryFrameTransform::name) {
      TransformChain::Link& inner = chain.links.at(chain.links.size() - 1);
      inner = {std::make_shared<EveryFrameTransform>(inner.transform), combinationOf(keys)};
      continue;
    }
    if (keys.require<std::string>("Transform") == NestedTransform::name) {
      TransformChain inner = takeLast(chain, keys.require<int>("NumberOfLinks"));
      chain.links.push_back(
          {std::make_shared<NestedTransform>(std::move(inner), dimension, keys.require<bool>("Inverts"))});
      continue;
    }
    const auto field = [&](const std::string& /*key*/) { return Source(link.field.value()); };
    const auto labels = [&](const std::string& key) {
      return Source(link.field.value(), keys.require<std::string>(key));
    };
    const auto parts = [&] { return takeParts(chain, keys); };
    // The links lie as the transform has placed them, so their directions always count.
    auto transform = readTransform({keys, dimension, true, {}, field, parts, labels});
    chain.links.push_back({std::move(transform), combinationOf(keys)});
  }
  return chain;
}

}  // namespace warpix
