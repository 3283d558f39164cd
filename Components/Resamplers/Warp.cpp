#include "Components/Resamplers/Warp.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "Common/Base/Phases.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/Overlap.h"
#include "Components/Resamplers/Resampler.h"

namespace warpix {
namespace {

// Large enough to keep a device busy, and small enough for writing to overlap most of the work.
constexpr size_t usualBlockBytes = size_t{32} << 20;
// Smaller blocks would save nothing beside the program itself, and be nearly all halo.
constexpr size_t leastBlockBytes = size_t{2} << 20;

void stream(Resampler& resampler, const PartSink& take, size_t hostBudget) {
  // A source that is read in parts is read again for each block, with a halo, so those should be thick.
  const size_t blockBytes =
      resampler.holdsWholeSource() ? std::min(usualBlockBytes, hostBudget / 4) : hostBudget / 4;
  std::future<void> writing;
  const auto mostVoxels =
      static_cast<int64_t>(std::max(blockBytes, leastBlockBytes) / resampler.bytesPerVoxel());
  inPhase(Phase::Resampling, [&] {
    resampler.forEachFrame([&](const Index& frame) {
      forEachBlock(resampler.grid().whole(), mostVoxels, [&](const Region& region) {
        Index start = frame;
        std::copy_n(region.start.begin(), resampler.grid().dimension, start.begin());
        const Image block = resampler.compute(region);
        const InPhase waiting(Phase::Writing);
        if (writing.valid()) writing.get();
        writing = std::async(std::launch::async, [&take, block, start] { take(block, start); });
      });
    });
  });
  writing.get();
}

void reportClipping(const Warp& warp, const Output& output, int64_t count, Log& log) {
  const PixelType type = warp.settings.pixelType;
  const std::string text = fmt::format(
      R"({} values of {} did not fit the pixel type "{}" and were clipped. The type "float" keeps them: set ResultImagePixelType, or --pixel-type for warpix transform.)",
      count, output.name, nameOf(type));
  // In the source's own type, only the spline's overshoot is lost.
  const bool losesNothing =
      type == warp.source->info().pixelType && holds(type, std::rint(warp.settings.defaultValue));
  losesNothing ? log.detail(text) : log.warning(text);
}

size_t hostBudgetFor(const Warp& warp, Devices& devices) {
  const size_t available = devices.native().availableMemory();
  const bool holdsSource = warp.source != nullptr && warp.source->isInMemory();
  return available - std::min(available, holdsSource ? warp.source->info().byteCount() : 0);
}

// Calls `use` on the job's device, or again on the CPU, and warns of what the resampler met.
void withResampler(const Warp& warp, const Output& output, size_t hostBudget, Devices& devices, Log& log,
                   const std::function<void(Resampler&)>& use) {
  std::vector<std::string> warnings;
  int64_t clipped = 0;
  const auto work = [&](Backend& backend) {
    Resampler resampler = inPhase(Phase::Resampling, [&] { return Resampler(backend, warp, hostBudget); });
    use(resampler);
    warnings = resampler.report().inverseWarnings(output.name, warp.grid.dimension);
    clipped = resampler.report().clippedValues();
  };
  const char* part = warp.source != nullptr                            ? "The result image"
                     : warp.settings.product == Product::Displacements ? "The deformation field"
                                                                       : "The Jacobian";
  output.mayUseDevice && !isPointwise(warp) ? devices.run(part, work) : devices.runNatively(part, work);
  log.warnings(warnings);
  if (warp.source != nullptr && missesSource(warp)) {
    log.warning(
        "No voxel of {} falls within {}, so all have the default value. Check that the transform belongs to "
        "this image and goes this way, and that the image has its true origin and spacing.",
        output.name, warp.source->name());
  }
  if (clipped > 0) reportClipping(warp, output, clipped, log);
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

void streamWarp(const Warp& warp, const Output& output, const PartSink& take, Devices& devices, Log& log) {
  const size_t hostBudget = hostBudgetFor(warp, devices);
  withResampler(warp, output, hostBudget - hostBudget / 2, devices, log,
                [&](Resampler& resampler) { stream(resampler, take, hostBudget); });
}

Image computeWarp(const Warp& warp, const Output& output, Devices& devices, Log& log) {
  const InPhase resampling(Phase::Resampling);
  const size_t hostBudget = hostBudgetFor(warp, devices);
  Image whole;
  withResampler(warp, output, hostBudget - std::min(hostBudget, resultInfoOf(warp).byteCount()), devices, log,
                [&](Resampler& resampler) { whole = resampler.computeAll(); });
  return whole.withGeometry(resultInfoOf(warp, output).geometry);
}

}  // namespace warpix
