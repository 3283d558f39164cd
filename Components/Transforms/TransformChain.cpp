#include "Components/Transforms/TransformChain.h"

#include "Components/Keys/KeyLists.h"

namespace warpix {
namespace {

// Continues a chain that has taken `start` to `reached`.
Vector follow(const TransformChain::Link& link, const Vector& start, const Vector& reached) {
  if (link.combination == Combination::Compose) return link.transform->map(reached);
  return reached + (link.transform->map(start) - start);
}

}  // namespace

Vector TransformChain::map(const Vector& point) const {
  Vector reached = point;
  for (const Link& link : links) reached = follow(link, point, reached);
  return reached;
}

Matrix TransformChain::spatialJacobian(const Vector& point) const {
  Vector reached = point;
  Matrix jacobian = Matrix::Identity();
  for (const Link& link : links) {
    if (link.combination == Combination::Compose) {
      jacobian = link.transform->spatialJacobian(reached) * jacobian;
    } else {
      jacobian += link.transform->spatialJacobian(point) - Matrix::Identity();
    }
    if (&link != &links.back()) reached = follow(link, point, reached);
  }
  return jacobian;
}

std::optional<AffineMap> TransformChain::affine() const {
  AffineMap whole;
  for (const Link& link : links) {
    const std::optional<AffineMap> next = link.transform->affine();
    if (!next) return std::nullopt;
    if (link.combination == Combination::Compose) {
      whole = next->after(whole);
    } else {
      whole.linear += next->linear - Matrix::Identity();
      whole.offset += next->offset;
    }
  }
  return whole;
}

size_t TransformChain::inseparableLength() const {
  size_t length = links.size();
  while (length > 1 && links[length - 1].combination == Combination::Compose) --length;
  return length;
}

TransformChain TransformChain::first(size_t count) const {
  return {{links.begin(), links.begin() + static_cast<ptrdiff_t>(count)}};
}

TransformChain TransformChain::then(std::shared_ptr<const TransformBase> transform,
                                    Combination combination) const {
  TransformChain longer = *this;
  longer.links.push_back({std::move(transform), combination});
  return longer;
}

Combination combinationOf(const ParameterMap& keys) {
  return setting<std::string>(keys, "HowToCombineTransforms") == "Compose" ? Combination::Compose
                                                                           : Combination::Add;
}

}  // namespace warpix
