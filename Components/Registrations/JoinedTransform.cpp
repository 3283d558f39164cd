#include "Components/Registrations/JoinedTransform.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Registrations/FramewiseTransform.h"
#include "Components/Registrations/StatedTransform.h"

namespace warpix {
namespace {

void checkDimensions(const std::vector<FittedTransform>& members) {
  const FittedTransform& first = members.front();
  for (size_t at = 1; at < members.size(); ++at) {
    if (members[at].dimension == first.dimension) continue;
    throw Error(
        "Number {} of the chain, {}, is {}-D, but the first, {}, is {}-D. Give transforms of one dimension.",
        at + 1, members[at].keys.source(), members[at].dimension, first.keys.source(), first.dimension);
  }
}

// Whether the image that one member leads to is that which the next starts from.
bool meets(const FittedTransform& member, const FittedTransform& next) {
  const std::optional<Geometry> end = member.headerOf(member.sourceSide()),
                                start = next.headerOf(next.resultSide());
  return end && start && end->size == start->size &&
         (centreOf(*end) - centreOf(*start)).norm() < finestSpacingOf(*end);
}

void warnIfBackwards(const std::vector<FittedTransform>& members, Log& log) {
  for (size_t at = 1; at < members.size(); ++at) {
    if (meets(members[at - 1], members[at]) || !meets(members[at], members[at - 1])) return;
  }
  const bool knowsGrids =
      members[0].headerOf(members[0].sourceSide()) && members[1].headerOf(members[1].resultSide());
  if (!knowsGrids) return;
  log.warning(
      "The chain may be backwards: its transforms' images only fit together in the opposite order. The first "
      "is to be the one on whose grid results lie, and the last the one of the image that is resampled.");
}

// Beside the transform of a series, one of a frame's dimension serves every frame.
void spreadOverFrames(std::vector<FittedTransform>& members) {
  const auto series = std::ranges::find_if(members, isFramewise);
  if (series == members.end()) return;
  for (FittedTransform& member : members) {
    if (member.dimension + 1 == series->dimension) member = inEveryFrameOf(*series, member);
  }
}

// The back ends invert a whole chain much faster than the host does a link.
bool isBestInvertedWhole(const std::vector<FittedTransform>& members) {
  const auto isLinear = [](const FittedTransform& member) { return member.chain.affine().has_value(); };
  if (std::ranges::all_of(members, isLinear)) return members.front().isInverse;
  return std::ranges::all_of(members,
                             [&](const auto& member) { return member.isInverse || isLinear(member); });
}

FittedTransform forwardsThrough(const std::vector<FittedTransform>& members, const ResultImage& settings) {
  const FittedTransform& first = members.front();
  TransformChain chain;
  for (const FittedTransform& member : members) {
    chain = followedBy(std::move(chain),
                       member.isInverse ? inverseOf(member.chain, first.dimension) : member.chain,
                       first.dimension);
  }
  return transformBetween(
      {first.headerOf(first.resultSide()), members.back().headerOf(members.back().sourceSide())},
      first.dimension, std::move(chain), first.usesDirections(), settings, first.coordinates);
}

}  // namespace

bool shareCoordinates(const FittedTransform& a, const FittedTransform& b) {
  return a.coordinates == b.coordinates && a.usesDirections() == b.usesDirections();
}

FittedTransform joinTransforms(std::vector<FittedTransform> members, Log& log) {
  if (members.empty()) throw Error("The chain is empty. Give at least one transform.");
  if (members.size() == 1) return std::move(members.front());
  if (std::ranges::adjacent_find(members, std::not_fn(shareCoordinates)) != members.end()) {
    for (FittedTransform& member : members) member = inStatedWorld(member, log);
  }
  spreadOverFrames(members);
  checkDimensions(members);
  warnIfBackwards(members, log);
  ResultImage settings(members.back().keys);
  for (const FittedTransform& member : members) settings.follow(ResultImage(member.keys));
  if (!isBestInvertedWhole(members)) return forwardsThrough(members, settings);
  std::ranges::reverse(members);
  for (FittedTransform& member : members) member.isInverse = !member.isInverse;
  return inverseOf(forwardsThrough(members, settings));
}

FittedTransform inverseOf(FittedTransform transform) {
  transform.isInverse = !transform.isInverse;
  return lengthThroughLastNested(transform.chain) > 0 ? withInverseInChain(transform) : transform;
}

FittedTransform withInverseInChain(const FittedTransform& transform) {
  return transform.isInverse ? forwardsThrough({transform}, ResultImage(transform.keys)) : transform;
}

}  // namespace warpix
