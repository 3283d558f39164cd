#include "Components/Series/LinkFitter.h"

#include <numbers>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/ProgressWithin.h"
#include "Common/Image/MeanSide.h"
#include "Components/Series/Poses.h"
#include "Components/Starts/Candidate.h"
#include "Components/Transforms/AffineForms.h"

namespace warpix {
namespace {

// Even a sure score is in doubt if another link shows that a much higher one is to be had.
constexpr double shareOfBest = 0.85;
// A lost frame's score drops at once, and that of a bleaching one little by little.
constexpr double shareOfNeighbour = 0.8, shareOfWitness = 0.3;
constexpr double shareOfTracking = 0.4;  // in the progress
constexpr int64_t farthestStart = 12;

bool areNear(const FrameLink& one, const FrameLink& other, double shareOfSide) {
  const Geometry& grid = one.reference->grid();
  return distanceBetween(one.pose, other.pose, grid) < shareOfSide * meanSideOf(grid);
}

class Fitting {
 public:
  Fitting(const LinkFitter& fitter, std::span<FrameLink> links, LinearKind kind, Log& log)
      : fitter_(fitter), links_(links), states_(links.size()), kind_(kind), log_(log) {}

  void run() {
    ProgressWithin first(log_, 0, shareOfTracking);
    fitter_.tracker.track(links_, kind_, first);
    for (int64_t atOnce = 1;;) {
      spreadTrust();
      if (lieAnyhow()) {
        search(numbersWhere(links_.size(), [&](size_t i) { return !states_[i].isSearched; }));
        if (links_.front().reference->grid().dimension == 2) tryTurns();
        return;
      }
      if (startFromNeighbours()) continue;
      const std::vector<int64_t> open = openLinks();
      if (open.empty()) break;
      // One search often settles many frames. Where it does not, more go at once.
      search(evenSampleOf(open, atOnce));
      atOnce = std::min(4 * atOnce, std::ssize(links_));
    }
  }

 private:
  struct State {
    double witness = 0;  // the score of the link that first vouched for it; 0 while it is in doubt
    int64_t lastStart = -1;
    bool isSearched = false;
  };

  bool isTrusted(int64_t i) const { return i >= 0 && i < std::ssize(links_) && states_[i].witness > 0; }

  std::vector<int64_t> openLinks() const {
    std::vector<int64_t> open;
    for (int64_t i = 0; i < std::ssize(links_); ++i) {
      if (!isTrusted(i) && !states_[i].isSearched) open.push_back(i);
    }
    return open;
  }

  // Of settling so many more links.
  ProgressWithin progressOf(size_t count) const {
    const auto shareWith = [&](size_t open) {
      return 1 - (1 - shareOfTracking) * static_cast<double>(open) / static_cast<double>(links_.size());
    };
    const size_t open = openLinks().size();
    return {log_, shareWith(open), shareWith(open - std::min(count, open))};
  }

  void trust(int64_t i, double witness) {
    states_[i].witness = witness;
    links_[i].verdict = Verdict::Ok;
  }

  void spreadTrust() {
    const int64_t count = std::ssize(links_);
    const double sure =
        std::max(sureScore, shareOfBest * std::ranges::max(links_, {}, &FrameLink::score).score);
    for (int64_t i = 0; i < count; ++i) {
      if (links_[i].score > sure) trust(i, links_[i].score);
    }
    for (const int way : {1, -1}) {
      int64_t last = -1;
      for (int64_t i = way > 0 ? 0 : count - 1; i >= 0 && i < count; i += way) {
        if (!isTrusted(i) && last >= 0 && areNear(links_[i], links_[last], 1.0 / 16) &&
            links_[i].score >
                std::max(shareOfNeighbour * links_[last].score, shareOfWitness * states_[last].witness))
          trust(i, states_[last].witness);
        if (isTrusted(i)) last = i;
      }
    }
  }

  // As sections on their slides. A nearly symmetric one then scores well in a wrong pose too.
  bool lieAnyhow() const {
    const FrameNumbers trusted =
        numbersWhere(links_.size(), [&](size_t i) { return states_[i].witness > 0; });
    const auto isTurned = [&](int64_t one, int64_t other) {
      return (links_[one].pose.linear - links_[other].pose.linear).norm() > 0.5;  // by 20 degrees
    };
    return std::ranges::adjacent_find(trusted, isTurned) != trusted.end();
  }

  // The search favours an upright pose of such a section. The weaker links get every other turn too.
  void tryTurns() {
    constexpr int turns = 12;
    std::vector<double> scores(links_.size());
    std::ranges::transform(links_, scores.begin(), &FrameLink::score);
    const double weak = 0.95 * upperMedianOf(scores);
    FrameNumbers numbers;
    std::vector<FrameLink> tries;
    for (const int64_t i : numbersWhere(scores.size(), [&](size_t at) { return scores[at] < weak; })) {
      const Vector centre = centroidOf(*links_[i].reference);
      for (int step = 1; step < turns; ++step) {
        const Matrix linear = turn(0, 1, 2 * std::numbers::pi * step / turns);
        numbers.push_back(i);
        tries.push_back(links_[i]);
        tries.back().pose = links_[i].pose.after({linear, centre - linear * centre});
      }
    }
    keepBetter(numbers, tries);
  }

  // A drift can take frames beyond the tracker's reach, but seldom far from the frame before.
  bool startFromNeighbours() {
    std::vector<int64_t> numbers;
    std::vector<FrameLink> tries;
    for (const int64_t i : openLinks()) {
      int64_t step = 1;
      while (step < farthestStart && !isTrusted(i - step) && !isTrusted(i + step)) ++step;
      const int64_t nearest = isTrusted(i - step) ? i - step : i + step;
      if (!isTrusted(nearest) || std::exchange(states_[i].lastStart, nearest) == nearest ||
          areNear(links_[i], links_[nearest], 0.005))
        continue;
      numbers.push_back(i);
      tries.push_back({links_[i].reference, links_[i].frame, links_[nearest].pose});
    }
    keepBetter(numbers, tries);
    return !tries.empty();
  }

  void keepBetter(std::span<const int64_t> numbers, std::span<FrameLink> tries) {
    ProgressWithin within = progressOf(0);
    fitter_.tracker.track(tries, kind_, within);
    for (size_t at = 0; at < tries.size(); ++at) {
      if (tries[at].score > links_[numbers[at]].score) links_[numbers[at]] = tries[at];
    }
  }

  FrameLink searched(FrameLink link, Log& log) const try {
    const Source &fixed = link.reference->source, &moving = link.frame->source;
    const PairResult found = fitter_.pairs.run(
        fixed, moving, stagesOfPreset(presetOf(kind_), link.reference->grid(), link.frame->grid()), log);
    const Verdict verdict = isFailure(found.verdict) ? Verdict::Unmatched : Verdict::Ok;
    return {link.reference, link.frame, found.transform.chain.affine().value(), 0, verdict};
  } catch (const Error&) {
    link.verdict = Verdict::Unmatched;  // such as a frame of one value but for a few outliers
    return link;
  }

  void search(std::span<const int64_t> numbers) {
    std::vector<FrameLink> tries(numbers.size());
    ProgressWithin within = progressOf(numbers.size());
    fitter_.pairs.forEach(
        tries.size(), [&](size_t at, Log& own) { tries[at] = searched(links_[numbers[at]], own); }, within);
    keepBetter(numbers, tries);
    for (size_t at = 0; at < tries.size(); ++at) {
      FrameLink& link = links_[numbers[at]];
      states_[numbers[at]].isSearched = true;
      link.verdict = link.score > 0 ? tries[at].verdict : Verdict::Unmatched;
      if (link.verdict == Verdict::Ok) trust(numbers[at], link.score);
      log_.detail(fmt::format("A search lays {} on {} with a score of {:.3f}: {}.", link.frame->source.name(),
                              link.reference->source.name(), link.score, nameOf(link.verdict)));
    }
  }

  const LinkFitter& fitter_;
  std::span<FrameLink> links_;
  std::vector<State> states_;
  LinearKind kind_;
  Log& log_;
};

}  // namespace

void LinkFitter::fit(std::span<FrameLink> links, LinearKind kind, Log& log) const {
  if (!links.empty()) Fitting(*this, links, kind, log).run();
}

}  // namespace warpix
