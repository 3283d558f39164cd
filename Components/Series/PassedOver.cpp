#include "Components/Series/PassedOver.h"

#include <map>

#include "Components/Quality/Correspondence.h"

namespace warpix {
namespace {

std::string namesOf(std::span<const ComparedFrame> frames, const FrameNumbers& numbers) {
  constexpr size_t mostNames = 12;
  std::string list;
  for (const int64_t frame : std::span(numbers).first(std::min(numbers.size(), mostNames)))
    list += (list.empty() ? "" : ", ") + frames[frame].source.name();
  return numbers.size() > mostNames ? fmt::format("{} and {} more", list, numbers.size() - mostNames) : list;
}

std::string warningOf(FrameVerdict verdict, const std::string& names) {
  switch (verdict) {
    case FrameVerdict::Empty:
      return fmt::format("Passed over as empty: {}.", names);
    case FrameVerdict::Torn:
      return fmt::format("Passed over as torn, and placed by the part that matches: {}.", names);
    case FrameVerdict::Folded:
      return fmt::format("The deformation folds in: {}. Raise Metric1Weight, or use the preset bspline.",
                         names);
    default:
      return fmt::format("Passed over as unmatched: {}. Look at each, and leave it out if it is spoilt.",
                         names);
  }
}

void replaceGuesses(std::span<const ComparedFrame> frames, std::span<FrameResult> results) {
  const FrameNumbers sound = soundAmong(results);
  if (sound.empty()) return;
  std::vector<double> scores, spreads;
  for (const int64_t frame : sound) {
    scores.push_back(results[frame].score);
    spreads.push_back(frames[frame].spread);
  }
  const double usualScore = upperMedianOf(scores), usualSpread = upperMedianOf(spreads);
  const bool mostAreSound = 2 * sound.size() > results.size();
  for (int64_t frame = 0; frame < std::ssize(results); ++frame) {
    FrameResult& own = results[frame];
    if (own.isSound() || own.score > shareOfAGuess * usualScore) continue;
    if (frames[frame].spread < shareOfAGuess * usualSpread) own.verdict = FrameVerdict::Empty;
    if (mostAreSound || own.verdict == FrameVerdict::Empty)
      own.pose = results[nearestAmong(sound, frame)].pose;
  }
}

}  // namespace

bool passOver(std::span<const ComparedFrame> frames, const FrameNumbers& breaks,
              std::span<FrameResult> results, Log& log) {
  replaceGuesses(frames, results);
  std::map<FrameVerdict, FrameNumbers> flagged;
  for (int64_t frame = 0; frame < std::ssize(results); ++frame) {
    if (results[frame].verdict != FrameVerdict::Ok) flagged[results[frame].verdict].push_back(frame);
  }
  for (const auto& [verdict, numbers] : flagged) log.warning(warningOf(verdict, namesOf(frames, numbers)));
  const bool areMany =
      4 * flagged[FrameVerdict::Unmatched].size() > results.size() - flagged[FrameVerdict::Empty].size();
  if (areMany) {
    log.warning(
        "{}: over a quarter of the frames are unmatched. If the specimen changes along the series, choose "
        "the reference neighbour.",
        unmatchedWords);
  }
  for (const int64_t frame : breaks) results[frame].verdict = FrameVerdict::Unmatched;
  if (!breaks.empty()) {
    log.warning(
        "{}: the stack breaks at {}, with no match to the frame before. Check the order of the frames, and "
        "whether some lie face down.",
        unmatchedWords, namesOf(frames, breaks));
  }
  return !areMany && breaks.empty();
}

}  // namespace warpix
