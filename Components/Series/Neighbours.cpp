#include "Components/Series/Neighbours.h"

#include <map>

#include "Common/Base/ProgressWithin.h"
#include "Components/Series/PoseGraph.h"
#include "Components/Starts/Candidate.h"

namespace warpix {
namespace {

using FramePair = std::pair<int64_t, int64_t>;

// Shares of the strength of the bonds around. A bond is weak below the first; a long one counts above the
// second.
constexpr double weakShare = 0.75, longShare = 0.4;
// No bond reaches across the first or the last frame.
constexpr double weakShareAtEnd = 0.6;
constexpr int64_t bondsAround = 4;

class Stack {
 public:
  Stack(std::span<const ComparedFrame> frames, const Geometry& grid, LinearKind kind,
        const LinkFitter& fitter, std::span<FrameResult> results, Log& log)
      : frames_(frames),
        grid_(grid),
        kind_(kind),
        fitter_(fitter),
        results_(results),
        firstLog_(log, 0, 0.8),
        log_(log, 0.8, 0.8),
        sound_(soundAmong(results)),
        poses_(frames.size()) {}

  StackOutcome align(int64_t wantedAnchor) {
    passOverDamage();
    const std::vector<Bond> chain = bondsAlong(sound_);
    StackOutcome outcome{nearestAmong(sound_, wantedAnchor)};
    // Noise makes a few bonds fail that are as strong as the others.
    const bool mostHold = 2 * std::ranges::count(chain, true, &Bond::holds) > std::ssize(chain);
    for (int64_t at = 0; at < std::ssize(chain); ++at) {
      const Bond& bond = chain[at];
      poses_[bond.to] = bond.map.after(poses_[bond.from]);
      if (!bond.holds && (!mostHold || bond.strength < longShare * strengthAround(chain, at)))
        outcome.breaks.push_back(bond.to);
      for (const int64_t frame : {bond.from, bond.to})
        results_[frame].score = std::max(results_[frame].score, bond.strength);
    }
    const AffineMap toAnchor =
        poses_[outcome.anchor].inverse().after(centring(frames_[outcome.anchor].grid()));
    for (AffineMap& pose : poses_) pose = pose.after(toAnchor);
    balancePoses(poses_, withLongBonds(chain), outcome.anchor, kind_, grid_);
    for (const int64_t frame : sound_) results_[frame].pose = poses_[frame];
    placeDamaged();
    return outcome;
  }

 private:
  // By whole voxels, which keeps the anchor's values.
  AffineMap centring(const Geometry& own) const {
    const Matrix toWorld = indexToWorld(grid_).linear;
    const Vector apart = inverseOf(toWorld) * (centreOf(own) - centreOf(grid_));
    return AffineMap::shift(toWorld * nearestIndex(apart));
  }

  FrameLink linkBetween(int64_t from, int64_t to) const {
    return {&frames_[from], &frames_[to], poses_[to].after(poses_[from].inverse())};
  }

  // Each link is followed backwards too. That cancels what one frame's shape adds to its pose, and tells of
  // parts that only one of the two has.
  std::vector<Bond> bondsOf(std::span<const FrameLink> links) {
    std::vector<FrameLink> backwards;
    for (const FrameLink& link : links)
      backwards.push_back({link.frame, link.reference, link.pose.inverse()});
    fitter_.tracker.track(backwards, kind_, log_);
    std::vector<Bond> bonds;
    for (size_t i = 0; i < links.size(); ++i) {
      const Geometry& grid = links[i].reference->grid();
      const std::array poses{links[i].pose, backwards[i].pose.inverse()};
      const bool agree = distanceBetween(poses[0], poses[1], grid) <
                         (centreOf(grid) - indexToWorld(grid).offset).norm() / 40;
      bonds.push_back({links[i].reference - frames_.data(), links[i].frame - frames_.data(),
                       agree ? meanPoseOf(poses, kind_, centreOf(grid), grid.dimension) : poses[0],
                       std::min(links[i].score, backwards[i].score), !isFailure(links[i].verdict)});
    }
    return bonds;
  }

  std::vector<Bond> bondsBetween(std::span<const FramePair> pairs) {
    std::vector<FrameLink> links;
    for (const FramePair& pair : pairs) {
      if (!bonds_.contains(pair)) links.push_back({&frames_[pair.first], &frames_[pair.second]});
    }
    fitter_.fit(links, kind_, bonds_.empty() ? firstLog_ : log_);
    for (const Bond& bond : bondsOf(links)) bonds_.emplace(FramePair{bond.from, bond.to}, bond);
    std::vector<Bond> bonds;
    for (const FramePair& pair : pairs) bonds.push_back(bonds_.at(pair));
    return bonds;
  }

  std::vector<Bond> bondsAlong(const FrameNumbers& frames) {
    std::vector<FramePair> pairs;
    for (size_t i = 1; i < frames.size(); ++i) pairs.emplace_back(frames[i - 1], frames[i]);
    return bondsBetween(pairs);
  }

  static double strengthAround(std::span<const Bond> chain, int64_t at) {
    std::vector<double> strengths;
    for (int64_t i = std::max<int64_t>(at - bondsAround, 0); i <= at + bondsAround && i < std::ssize(chain);
         ++i)
      strengths.push_back(chain[i].strength);
    return upperMedianOf(strengths);
  }

  // Frames with weak bonds on both sides are damaged if a bond across them is stronger. Else the specimen
  // changes quickly there.
  void passOverDamage() {
    const std::vector<Bond> chain = bondsAlong(sound_);
    const int64_t count = std::ssize(sound_);
    std::vector<double> strengths(chain.size());
    std::ranges::transform(chain, strengths.begin(), &Bond::strength);
    usualStrength_ = upperMedianOf(strengths);
    if (count < 3) return;
    const auto isWeak = [&](int64_t at) {
      return at < 0 || at == count - 1 || chain[at].strength < weakShare * strengthAround(chain, at) ||
             (!chain[at].holds && chain[at].strength < sureScore / 2);
    };
    for (int64_t first = 0, end = 0; first < count; first = end + 1) {
      for (end = first; end < count && isWeak(end - 1) && isWeak(end);) ++end;
      if (end == first) continue;
      const bool isAtStart = first == 0, isAtEnd = end == count;
      const int64_t from = isAtStart ? first : first - 1, to = isAtEnd ? end - 1 : end;
      if (isAtStart && isAtEnd) return;
      const Bond best =
          *std::ranges::max_element(std::span(chain).subspan(from, to - from), {}, &Bond::strength);
      if (isAtStart || isAtEnd) {
        if (best.holds && best.strength > weakShareAtEnd * strengthAround(chain, from)) continue;
      } else {
        const Bond across = bondsBetween({{FramePair{sound_[from], sound_[to]}}}).front();
        if (best.holds && across.strength < weakShare * best.strength) continue;
      }
      for (int64_t at = first; at < end; ++at) results_[sound_[at]].verdict = FrameVerdict::Torn;
    }
    sound_ = soundAmong(results_);
  }

  // At twice the distance each time, for as long as frames still match. So noise does not add up step by
  // step.
  std::vector<Bond> withLongBonds(std::vector<Bond> bonds) {
    const std::vector<Bond> chain = bonds;
    for (int64_t distance = 2; distance < std::ssize(sound_); distance *= 2) {
      std::vector<FrameLink> links;
      for (int64_t at = 0; at + distance < std::ssize(sound_); at += distance / 2)
        links.push_back(linkBetween(sound_[at], sound_[at + distance]));
      fitter_.tracker.track(links, kind_, log_);
      const size_t before = bonds.size();
      for (int64_t at = 0; const Bond& bond : bondsOf(links)) {
        if (bond.strength > longShare * strengthAround(chain, at)) bonds.push_back(bond);
        at += distance / 2;
      }
      if (bonds.size() == before) break;
    }
    return bonds;
  }

  // By what is left of each, or not at all.
  void placeDamaged() {
    const FrameNumbers torn =
        numbersWhere(results_.size(), [&](size_t i) { return results_[i].verdict == FrameVerdict::Torn; });
    for (const int64_t frame : torn) {
      const auto later = std::ranges::lower_bound(sound_, frame);
      std::vector<FramePair> pairs;
      if (later != sound_.begin()) pairs.emplace_back(later[-1], frame);
      if (later != sound_.end()) pairs.emplace_back(frame, *later);
      const Bond best = std::ranges::max(bondsBetween(pairs), {}, &Bond::strength);
      FrameResult& own = results_[frame];
      own.score = best.strength;
      own.pose =
          best.to == frame ? best.map.after(poses_[best.from]) : best.map.inverse().after(poses_[best.to]);
      if (best.strength < shareOfAGuess * usualStrength_) own.verdict = FrameVerdict::Unmatched;
    }
  }

  std::span<const ComparedFrame> frames_;
  Geometry grid_;
  LinearKind kind_;
  const LinkFitter& fitter_;
  std::span<FrameResult> results_;
  ProgressWithin firstLog_, log_;  // for the bonds of direct neighbours, and for the few others
  FrameNumbers sound_;
  std::vector<AffineMap> poses_;
  std::map<FramePair, Bond> bonds_;
  double usualStrength_ = 0;
};

}  // namespace

StackOutcome alignNeighbours(std::span<const ComparedFrame> frames, const Geometry& grid, int64_t anchor,
                             LinearKind kind, const LinkFitter& fitter, std::span<FrameResult> results,
                             Log& log) {
  return Stack(frames, grid, kind, fitter, results, log).align(anchor);
}

}  // namespace warpix
