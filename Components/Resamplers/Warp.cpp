#include "Components/Resamplers/Warp.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>

#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/Overlap.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Resamplers/WarpParts.h"

namespace warpix {
namespace {

// Large enough to keep a device busy, and small enough for writing to overlap most of the work.
constexpr size_t usualPartBytes = size_t{32} << 20;
// A source that is read in parts is read with a margin on each side, so those of a volume should be thick.
constexpr size_t thickPartBytes = size_t{256} << 20;
// Smaller parts would save nothing beside the program itself, and be nearly all margin.
constexpr size_t leastPartBytes = size_t{2} << 20;

// Each lane reads, computes and writes one part after another. While one has the back end, the others have
// the disk.
int laneCount() { return std::clamp(threadCount() / 4, 2, 4); }

void stream(Resampler& resampler, const std::vector<Region>& parts, const PartSink& take) {
  std::atomic<size_t> next = 0;
  std::mutex inOrder;
  const auto lane = [&] {
    try {
      for (;;) {
        // A source that is held whole is held for one frame at a time.
        std::unique_lock lock(inOrder, std::defer_lock);
        if (resampler.holdsWholeSource()) lock.lock();
        const size_t number = next++;
        if (number >= parts.size()) return;
        const Image part = resampler.compute(parts[number]);
        lock = {};
        inPhase(Phase::Writing, [&] { take(part, parts[number].start); });
      }
    } catch (...) {
      next = parts.size();
      throw;
    }
  };
  std::vector<std::future<void>> others(std::min<size_t>(laneCount(), parts.size()) - 1);
  for (std::future<void>& other : others)
    other = std::async([&, threads = threadCount()] { withThreadLimit(threads, lane); });
  inPhase(Phase::Resampling, lane);
  for (std::future<void>& other : others) other.get();
}

void reportClipping(const Warp& warp, const Output& output, int64_t count, Log& log) {
  const PixelType type = warp.settings.pixelType;
  const std::string text = fmt::format(
      R"({} values of {} did not fit the pixel type "{}" and were clipped. The type "float" keeps them: set ResultImagePixelType, or --pixel-type for warpix transform.)",
      count, output.name, nameOf(type));
  // In the source's own type, only the spline's overshoot is lost.
  const bool losesNothing = !isProjection(warp.settings) && type == warp.source->info().pixelType &&
                            holds(type, std::rint(warp.settings.defaultValue));
  losesNothing ? log.detail(text) : log.warning(text);
}

size_t hostBudgetFor(const Warp& warp, Devices& devices) {
  const size_t available = devices.native().availableMemory();
  const bool holdsSource = warp.source != nullptr && warp.source->isInMemory();
  return available - std::min(available, holdsSource ? warp.source->info().byteCount() : 0);
}

void runOn(Devices& devices, const Warp& warp, bool mayUseDevice, const std::function<void(Backend&)>& work) {
  const char* part = warp.source != nullptr                            ? "The result image"
                     : warp.settings.product == Product::Displacements ? "The deformation field"
                                                                       : "The Jacobian";
  mayUseDevice && !isPointwise(warp) ? devices.run(part, work) : devices.runNatively(part, work);
}

// Calls `use` on the job's device, or again on the CPU, and warns of what the resampler met.
void withResampler(const Warp& warp, const Output& output, const ResamplerUse& how, Devices& devices,
                   Log& log, const std::function<void(Resampler&)>& use) {
  std::vector<std::string> warnings;
  int64_t clipped = 0;
  const auto work = [&](Backend& backend) {
    Resampler resampler = inPhase(Phase::Resampling, [&] { return Resampler(backend, warp, how); });
    use(resampler);
    warnings = resampler.report().inverseWarnings(output.name, warp.grid.dimension);
    clipped = resampler.report().clippedValues();
  };
  runOn(devices, warp, output.mayUseDevice, work);
  log.warnings(warnings);
  warnOfResult(warp, output, clipped, log);
}

}  // namespace

ImageInfo resultInfoOf(const Warp& warp) {
  const int dimension = warp.grid.dimension;
  const Product product = warp.settings.product;
  if (product == Product::Displacements) return {warp.grid, PixelType::Float32, dimension};
  if (product == Product::JacobianDeterminant) return {warp.grid, PixelType::Float32, 1};
  if (product == Product::JacobianMatrix) return {warp.grid, PixelType::Float32, dimension * dimension};
  ImageInfo info = warp.source->info();
  info.geometry = withFramesOf(warp.grid, info.geometry);
  if (product == Product::Image) info.pixelType = warp.settings.pixelType;
  return info;
}

ImageInfo resultInfoOf(const Warp& warp, const Output& output) {
  ImageInfo info = resultInfoOf(warp);
  info.geometry = withFramesOf(output.headerGrid, info.geometry);
  return info;
}

void streamWarp(const Warp& warp, const Output& output, const Index& tileShape, const PartSink& take,
                Devices& devices, Log& log) {
  const size_t half = hostBudgetFor(warp, devices) / 2;
  withResampler(warp, output, {half, laneCount()}, devices, log, [&](Resampler& resampler) {
    const bool isThick = !resampler.holdsWholeSource() && warp.grid.dimension > 2;
    const size_t bytes =
        std::clamp(half / laneCount(), leastPartBytes, isThick ? thickPartBytes : usualPartBytes);
    stream(resampler, partsOf(warp, tileShape, static_cast<int64_t>(bytes / resampler.bytesPerVoxel())),
           take);
  });
}

Image computeWarp(const Warp& warp, const Output& output, Devices& devices, Log& log) {
  const InPhase resampling(Phase::Resampling);
  const size_t hostBudget = hostBudgetFor(warp, devices);
  Image whole;
  withResampler(warp, output, {hostBudget - std::min(hostBudget, resultInfoOf(warp).byteCount())}, devices,
                log, [&](Resampler& resampler) { whole = resampler.computeAll(); });
  return whole.withGeometry(resultInfoOf(warp, output).geometry);
}

std::vector<Region> partsToSend(const Warp& warp, const Index& tileShape, Devices& devices) {
  // Some of them wait in the job's process.
  const size_t bytes = std::clamp(hostBudgetFor(warp, devices) / 16, leastPartBytes, usualPartBytes);
  const ImageInfo info = resultInfoOf(warp);
  return partsOf(warp, tileShape, static_cast<int64_t>(bytes / (info.channels * bytesOf(info.pixelType))));
}

ComputedPart computePart(const Warp& warp, bool mayUseDevice, const Region& part, Devices& devices) {
  ComputedPart computed;
  runOn(devices, warp, mayUseDevice, [&](Backend& backend) {
    Resampler resampler(backend, warp,
                        {.hostBudget = hostBudgetFor(warp, devices) / 2, .isForOnePart = true});
    computed = {resampler.compute(part), resampler.report().clippedValues()};
  });
  return computed;
}

void warnOfResult(const Warp& warp, const Output& output, int64_t clippedValues, Log& log) {
  if (warp.source != nullptr && !isProjection(warp.settings) && missesSource(warp)) {
    log.warning(
        "No voxel of {} falls within {}, so all have the default value. Check that the transform belongs to "
        "this image and goes this way, and that the image has its true origin and spacing.",
        output.name, warp.source->name());
  }
  if (clippedValues > 0) reportClipping(warp, output, clippedValues, log);
}

}  // namespace warpix
