#include "Jobs/Apply/WarpFiles.h"

#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Resamplers/SeriesResampler.h"
#include "Jobs/Apply/ResultSize.h"

namespace warpix {
namespace {

// Leaves room for the spline's coefficients in float and for the result.
bool isSmall(const ImageInfo& info, size_t hostMemory) {
  return info.byteCount() + info.valueCount() * sizeof(float) < hostMemory / 4;
}

void checkFitsMemory(const ImageInfo& info, const std::filesystem::path& path, size_t hostMemory) {
  // Below this, refusing would help nobody: the program itself takes as much.
  constexpr size_t trifle = size_t{64} << 20;
  if (info.byteCount() <= std::max(hostMemory, trifle)) return;
  throw Error(
      "{} would take {} MB of memory, and {} MB are available. Write it as uncompressed .mha, .mhd or .nii, "
      "which are written piece by piece, or raise WARPIX_HOST_MEMORY if that is set.",
      path.string(), info.byteCount() >> 20, hostMemory >> 20);
}

}  // namespace

void fitColoursToFormat(WarpFile& file, Log& log) {
  Source& source = file.plan.source.value();
  if (!source.info().isColour ||
      canWrite(resultInfoOf(file.plan.warp({}), {"", file.plan.grid.header}), file.path))
    return;
  log.info(fmt::format("{} cannot hold these colours, so it gets their luminance.",
                       file.path.filename().string()));
  source = Source(scalarImageOf(source.read(source.info().geometry.whole()), source.name()), source.name());
}

std::optional<Image> writeWarp(const WarpFile& file, const TransformChain& chain, bool mayUseDevice,
                               Devices& devices, Log& log) {
  const Stopwatch stopwatch;
  const InPhase writing(Phase::Writing);
  const Warp warp = file.plan.warp(chain);
  const Output output{file.path.filename(), file.plan.grid.header, mayUseDevice};
  const ImageInfo info = resultInfoOf(warp, output);
  const bool canStream = ImageStream::supports(file.path, file.compresses);
  std::optional<Image> whole;
  if (canStream && !file.isKept) {
    ImageStream stream(info, file.path);
    streamWarp(
        warp, output, [&](const Image& part, const Index& start) { stream.write(part, start); }, devices,
        log);
    stream.commit();
  } else {
    if (!canStream) checkFitsMemory(info, file.path, devices.native().availableMemory());
    whole = computeWarp(warp, output, devices, log);
    if (const auto loss = writeImage(*whole, file.path, file.compresses)) log.warning(*loss);
  }
  log.detail(fmt::format("Computing and writing {} took {:.3f} s.", output.name, stopwatch.seconds()));
  return file.isKept ? whole : std::nullopt;
}

void WarpFiles::add(WarpFile file) {
  const Warp warp = file.plan.warp(transform_.chain);
  checkSeriesWarp(warp, file.path.string());
  const ImageInfo result = resultInfoOf(warp);
  checkResultSize(transform_.keys, result, file.path, file.compresses);
  checkWritable(result, file.path);
  resultVoxels_ += result.geometry.voxelCount();
  files_.push_back(std::move(file));
}

void WarpFiles::write(DeviceRequest request, Log& log) {
  if (files_.empty()) return;
  const bool mayUseDevice = ResultImage(transform_.keys).mayUseDevice();
  Devices devices(log, completed(std::move(request), transform_, resultVoxels_));
  for (WarpFile& file : files_) {
    std::optional<Source>& source = file.plan.source;
    // For the first image, this overlaps the device's start.
    if (source && isSmall(source->info(), devices.native().availableMemory())) source = source->loaded();
    writeWarp(file, transform_.chain, mayUseDevice, devices, log);
    source.reset();
    log.info(fmt::format("Wrote {}", file.path.string()));
  }
  files_.clear();
}

}  // namespace warpix
