#include "Components/Transforms/ChainParts.h"

#include <algorithm>
#include <cmath>

#include "Components/Transforms/FieldInParts.h"

namespace warpix {
namespace {

Bounds sumOf(const Bounds& a, const Bounds& b) { return {a.low + b.low, a.high + b.high}; }

// Where the links so far take a point x: within linearPart(x) + shifts.
struct Reach {
  AffineMap linearPart{};
  Bounds shifts{Vector::Zero(), Vector::Zero()};

  void follow(const AffineMap& map, Combination combination) {
    if (combination == Combination::Compose) {
      linearPart = map.after(linearPart);
      shifts = shifts.mapped({map.linear});
    } else {
      linearPart.linear += map.linear - Matrix::Identity();
      linearPart.offset += map.offset;
    }
  }

  // Beyond its border, a grid displaces nothing.
  void displace(Bounds range) {
    range.include(Vector::Zero());
    shifts = sumOf(shifts, range);
  }

  // With a margin beyond any spline's support, which keeps a back end's doubts away from the cut.
  Region nodesOf(const Geometry& grid, const Domain& domain) const {
    constexpr double margin = 3;
    const AffineMap toIndex = worldToIndex(grid);
    const Bounds at = sumOf(domain.box.mapped(toIndex.after(linearPart).after(domain.toWorld)),
                            shifts.mapped({toIndex.linear}));
    Region nodes;
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const auto last = static_cast<double>(grid.size[axis] - 1);
      const double low = std::fmin(std::fmax(at.low[axis] - margin, 0.0), last);
      const double high = std::fmax(std::fmin(at.high[axis] + margin + 1, last), low);
      nodes.start[axis] = static_cast<int64_t>(low);
      nodes.size[axis] = static_cast<int64_t>(high) + 1 - nodes.start[axis];
    }
    return nodes;
  }
};

bool isInParts(const TransformChain::Link& link) { return inParts(*link.transform) != nullptr; }

bool hasBounds(const TransformChain::Link& link) {
  return link.transform->affine() || link.transform->grid() != nullptr || isInParts(link);
}

}  // namespace

bool hasFieldInParts(const TransformChain& chain) { return std::ranges::any_of(chain.links, isInParts); }

TransformChain loadedWhole(TransformChain chain) {
  for (TransformChain::Link& link : chain.links) {
    if (const FieldInParts* field = inParts(*link.transform))
      link.transform = field->part(field->geometry().whole());
  }
  return chain;
}

Domain domainOf(const Geometry& grid) {
  Vector half = Vector::Zero();
  half.head(grid.dimension).setConstant(0.5);
  return {indexToWorld(grid), {-half, toVector(grid.size) - Vector::Ones() + half}};
}

std::optional<TransformChain> croppedTo(const TransformChain& chain, const Domain& domain,
                                        int64_t mostNodes) {
  TransformChain cropped = chain;
  Reach reach;
  for (TransformChain::Link& link : cropped.links) {
    if (!hasBounds(link)) return loadedWhole(std::move(cropped));
    const Reach argument = link.combination == Combination::Compose ? reach : Reach{};
    if (const FieldInParts* field = inParts(*link.transform)) {
      const Region nodes = argument.nodesOf(field->geometry(), domain);
      if (nodes.voxelCount() > mostNodes) return std::nullopt;
      link.transform = field->part(nodes);
    }
    if (!hasFieldInParts(cropped)) break;
    if (const std::optional<AffineMap> map = link.transform->affine()) {
      reach.follow(*map, link.combination);
    } else {
      const DisplacementGrid& grid = *link.transform->grid();
      reach.displace(rangeOf(grid, argument.nodesOf(grid.geometry, domain)));
    }
  }
  return cropped;
}

ChainParts::ChainParts(TransformChain chain, bool inverts)
    : chain_(std::move(chain)),
      mostNodes_(std::max<int64_t>(mostLoadedNodes() / 2, 4096)),
      inverts_(inverts) {
  if (!std::ranges::all_of(chain_.links, hasBounds)) chain_ = loadedWhole(std::move(chain_));
  if (!inverts || !hasFieldInParts(chain_)) return;
  Reach reach;
  for (const auto& [transform, combination] : chain_.links) {
    if (const std::optional<AffineMap> map = transform->affine()) {
      reach.follow(*map, combination);
    } else if (const DisplacementGrid* grid = transform->grid()) {
      reach.displace(rangeOf(*grid, grid->geometry.whole()));
    } else {
      reach.displace(inParts(*transform)->range());
    }
  }
  linearPart_ = reach.linearPart;
  shifts_ = reach.shifts;
}

std::optional<TransformChain> ChainParts::over(const Domain& domain, bool canBeHalved) const {
  if (!hasFieldInParts(chain_)) return chain_;
  if (!inverts_) return croppedTo(chain_, domain, canBeHalved ? mostNodes_ : INT64_MAX);
  const Domain starts{linearPart_.inverse().after(domain.toWorld),
                      sumOf(domain.box, shifts_.mapped({-inverseOf(domain.toWorld.linear)}))};
  // Where the shifts span more than the domain, its halves need nearly the same nodes.
  const double longest = (domain.box.high - domain.box.low).maxCoeff();
  const bool halvingHelps = 2 * longest > (starts.box.high - starts.box.low).maxCoeff();
  return croppedTo(chain_, starts, canBeHalved && halvingHelps ? mostNodes_ : INT64_MAX);
}

}  // namespace warpix
