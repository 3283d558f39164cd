#include "Components/Series/FramePairs.h"

#include "Common/Base/Parallel.h"
#include "Common/Base/SideBySide.h"
#include "Components/Resamplers/Resampler.h"

namespace warpix {

PairResult FramePairs::run(const Source& fixed, const Source& moving, std::vector<ParameterMap> stages,
                           Log& log) const {
  Inputs inputs{{{fixed}}, {{moving}}};
  if (mask) inputs.fixed.masks = {*mask};
  Observer observer(&log);
  return registerPair(inputs, std::move(stages), {device}, observer);
}

void FramePairs::forEach(size_t count, const std::function<void(size_t, Log&)>& job, Log& log) const {
  class Stoppable final : public Log {
   public:
    explicit Stoppable(std::stop_token stop) : stop_(std::move(stop)) {}
    void progress(std::string_view /*label*/, double /*share*/) override { endIfStopped(stop_); }

   private:
    std::stop_token stop_;
  };
  const int atOnce = static_cast<int>(std::clamp<size_t>(count, 1, jobsAtOnce));
  const int threadsOfEach = std::max(1, threadCount() / atOnce);
  const auto work = [&](size_t number, std::stop_token stop) {
    Stoppable own(std::move(stop));
    withThreadLimit(threadsOfEach, [&] { job(number, own); });
  };
  runSideBySide(count, atOnce, work, [&](double share) { log.progress("Registering", share); });
}

std::vector<ParameterMap> stagesOfPreset(const std::string& name, const Geometry& fixed,
                                         const Geometry& moving, std::span<const Override> overrides) {
  const Overrides changes(overrides);
  std::vector<ParameterMap> stages;
  addPreset(name, {fixed, moving, "mha"}, changes, stages);
  changes.checkUse(stages);
  for (ParameterMap& stage : stages) stage.set("WriteResultImage", false);
  return stages;
}

Image resampledFrame(const ComparedFrame& frame, const TransformChain& chain, const Geometry& grid) {
  const Source source = frame.source.loaded();
  const Warp warp{chain, grid, {.defaultValue = NAN}, &source};
  return Resampler(nativeBackend(), warp).computeAll();
}

}  // namespace warpix
