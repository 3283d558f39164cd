#include "Components/Inverses/NestedTransform.h"

#include <algorithm>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

TransformChain nested(TransformChain inner, int dimension, bool inverts) {
  return {{{std::make_shared<NestedTransform>(std::move(inner), dimension, inverts)}}};
}

TransformChain linksFrom(const TransformChain& chain, size_t start) {
  return {{chain.links.begin() + static_cast<ptrdiff_t>(start), chain.links.end()}};
}

}  // namespace

NestedTransform::NestedTransform(TransformChain inner, int dimension, bool inverts)
    : inner_(std::move(inner)) {
  if (inverts) inverse_.emplace(inner_, dimension);
}

InverseChain::Result NestedTransform::solve(const Vector& point) const {
  return inverse_ ? inverse_->map(point) : solveThrough(inner_, point);
}

Matrix NestedTransform::spatialJacobian(const Vector& point) const {
  return inverse_ ? inverseOf(inner_.spatialJacobian(map(point))) : inner_.spatialJacobian(point);
}

void NestedTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, std::string(name));
  keys.set("NumberOfLinks", std::ssize(inner_.links));
  keys.set("Inverts", inverts());
}

size_t lengthThroughLastNested(const TransformChain& chain) {
  size_t length = chain.links.size();
  while (length > 0 && asNested(*chain.links[length - 1].transform) == nullptr) --length;
  return length;
}

InverseChain::Result solveThrough(const TransformChain& chain, const Vector& point) {
  InverseChain::Result reached{point, InverseChain::Status::Solved};
  for (const auto& [transform, combination] : chain.links) {
    if (const NestedTransform* link = asNested(*transform)) {
      const auto [next, status] = link->solve(reached.point);
      reached = {next, std::max(reached.status, status)};
    } else if (combination == Combination::Compose) {
      reached.point = transform->map(reached.point);
    } else {
      reached.point += transform->map(point) - point;
    }
  }
  return reached;
}

TransformChain followedBy(TransformChain first, const TransformChain& second, int dimension) {
  if (first.links.empty()) return second;
  if (second.links.empty()) return first;
  // An added link reads its chain's own argument, so no link can precede it in that chain.
  const TransformChain head = second.first(second.inseparableLength());
  const auto single = singleTransformOf(head, dimension);
  first.links.push_back({single ? single : nested(head, dimension, false).links.front().transform});
  std::ranges::copy(linksFrom(second, head.links.size()).links, std::back_inserter(first.links));
  return first;
}

TransformChain chainOf(const AffineMap& map, int dimension) {
  return {{{std::make_shared<AffineTransform>(dimension, map.linear, map.offset, Vector::Zero())}}};
}

TransformChain inverseOf(const TransformChain& chain, int dimension) {
  if (chain.links.empty()) return {};
  if (chain.affine())
    return chainOf(InverseChain(chain, dimension).affine().value_or(AffineMap{}), dimension);
  const size_t length = lengthThroughLastNested(chain);
  if (length == 0) return nested(chain, dimension, true);
  const NestedTransform& link = *asNested(*chain.links[length - 1].transform);
  TransformChain back =
      followedBy(inverseOf(linksFrom(chain, length), dimension),
                 link.inverts() ? link.inner() : inverseOf(link.inner(), dimension), dimension);
  return followedBy(std::move(back), inverseOf(chain.first(length - 1), dimension), dimension);
}

AffineMap linearPartOf(const TransformChain& chain) {
  TransformChain linear;
  for (const TransformChain::Link& link : chain.links) {
    if (const NestedTransform* own = asNested(*link.transform)) {
      const AffineMap inner = linearPartOf(own->inner());
      linear.links.push_back(chainOf(own->inverts() ? inner.inverse() : inner, spaceAxes).links.front());
    } else if (link.transform->affine()) {
      linear.links.push_back(link);
    }
  }
  return linear.affine().value_or(AffineMap{});
}

}  // namespace warpix
