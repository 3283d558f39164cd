#include "Jobs/Apply/WarpFiles.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "Common/Base/Countdown.h"
#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Base/Phases.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/Image/ConvertedSource.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/PixelSurvey.h"
#include "Common/Image/Regions.h"
#include "Components/Registrations/PixelDefaults.h"
#include "Components/Resamplers/SeriesResampler.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Leaves room for the spline's coefficients in float and for the result.
bool isSmall(const ImageInfo& info, size_t hostMemory) {
  return info.valueCount() <= mostValuesRead &&
         info.byteCount() + info.valueCount() * sizeof(float) < hostMemory / 4;
}

std::optional<std::string> diskShortage(double bytes, const fs::path& path) {
  std::error_code absent;
  fs::path folder = fs::absolute(path).parent_path();
  while (folder.has_relative_path() && !fs::exists(folder, absent)) folder = folder.parent_path();
  const fs::space_info space = fs::space(folder, absent);
  const auto available = static_cast<double>(space.available);
  // Some network file systems report no room at all.
  if (space.capacity == 0 || bytes <= available) return std::nullopt;
  return fmt::format("takes {}, and its disk has {} free. Choose a disk with more room", byteText(bytes),
                     byteText(available));
}

// Refuses the Size of a transform file if this result on it fits neither the disk nor, where the format needs
// that, the memory.
void checkResultSize(const ParameterMap& keys, const ImageInfo& result, const fs::path& path,
                     bool compresses) {
  double bytes = static_cast<double>(bytesOf(result.pixelType)) * result.channels;
  for (const int64_t length : result.geometry.size) bytes *= static_cast<double>(length);
  // Below that, the fault is not the key's. Nor is it where another image gives the grid.
  constexpr double ordinaryBytes = 1e9;
  if (bytes < ordinaryBytes) return;
  const std::vector<double> size = keys.list<double>("Size");
  if (size.size() < 2 || !std::equal(size.begin(), size.begin() + 2, result.geometry.size.begin())) return;
  std::optional<std::string> shortage;
  if (ImageStream::supports(path, compresses)) {
    shortage = diskShortage(bytes, path);
  } else if (const auto memory = memoryShortage(bytes)) {
    shortage = *memory + ". Write uncompressed .mha, .mhd or .nii, which go piece by piece";
  }
  if (!shortage) return;
  keys.reject("Size", "is too large: {} {}, or lower Size and raise Spacing.", path.string(), *shortage);
}

void streamTo(ImageStream& stream, const WarpFile& file, const Warp& warp, const Output& output,
              Devices& devices, Log& log) {
  const int64_t voxels = resultInfoOf(warp).geometry.voxelCount();
  Countdown countdown(log, static_cast<double>(voxels));
  std::atomic<int64_t> untold = 0;
  const auto take = [&, owner = std::this_thread::get_id()](const Image& part, const Index& start) {
    stream.write(part, start);
    untold += part.geometry().voxelCount();
    // A log belongs to one thread.
    if (voxels > mostValuesRead && std::this_thread::get_id() == owner)
      countdown.advance(static_cast<double>(untold.exchange(0)), "Writing " + output.name);
  };
  WarpStreamer* const here = streamWarp;
  (file.stream ? file.stream : here)(warp, output, stream.tileShape(), take, devices, log);
}

}  // namespace

bool fitsMemory(const ImageInfo& info, size_t hostMemory) {
  // Below this, refusing would help nobody: the program itself takes as much.
  constexpr size_t trifle = size_t{64} << 20;
  return info.byteCount() <= std::max(hostMemory, trifle);
}

void checkFitsMemory(const ImageInfo& info, const fs::path& path, size_t hostMemory) {
  if (fitsMemory(info, hostMemory)) return;
  throw Error(
      "{} would take {} MB of memory, and {} MB are available. Write it as uncompressed .mha, .mhd or .nii, "
      "which are written piece by piece, or raise WARPIX_HOST_MEMORY if that is set.",
      path.string(), info.byteCount() >> 20, hostMemory >> 20);
}

PixelType typeForFormat(PixelType wanted, const Source& image, const Geometry& grid, const fs::path& path) {
  using enum PixelType;
  if (canWrite({grid, wanted}, path)) return wanted;
  const SurveyedRange range = valueRangeOf(image);
  for (const PixelType type : {Float32, Int16, UInt16, UInt8, Int32, UInt32, Float64}) {
    if (range.fits(type) && canWrite({grid, type}, path)) return type;
  }
  throw Error(R"(The format of {} cannot hold the values of {}, which are "{}" from {:.6g} to {:.6g}. Set )"
              R"((ResultImageFormat "mha"), or a ResultImagePixelType to round and clip them to.)",
              path.string(), image.name(), nameOf(wanted), range.low, range.high);
}

bool fitColoursToFormat(WarpFile& file, Log& log) {
  Source& source = file.plan.source.value();
  if (!source.info().isColour ||
      canWrite(resultInfoOf(file.plan.warp({}), {"", file.plan.grid.header}), file.path))
    return false;
  log.warning("{} cannot hold these colours, so it gets their luminance. The format mha keeps them.",
              file.path.filename().string());
  const auto luminance = [name = source.name()](const Image& part) { return scalarImageOf(part, name); };
  source = source.isInMemory()
               ? Source(luminance(source.read(source.info().geometry.whole())), source.name())
               : convertedSource(source, luminance(source.read({})).pixelType(), 1, luminance);
  file.plan.settings.defaultColour.clear();
  return true;
}

std::optional<Image> writeWarp(const WarpFile& file, const TransformChain& chain, bool mayUseDevice,
                               Devices& devices, Log& log) {
  const Stopwatch stopwatch;
  const InPhase writing(Phase::Writing);
  const Warp warp = file.plan.warp(chain);
  const Output output{file.path.filename(), file.plan.grid.header, mayUseDevice};
  const ImageInfo info = resultInfoOf(warp, output);
  if (file.plan.keepsLabels) checkKeepsLabels(file.path);
  const bool canStream = ImageStream::supports(file.path, file.compresses);
  std::optional<Image> whole;
  if (canStream && !file.isKept) {
    ImageStream stream(info, file.path,
                       {.compresses = file.compresses, .keepsLabels = file.plan.keepsLabels});
    streamTo(stream, file, warp, output, devices, log);
    if (const auto loss = stream.commit()) log.warning(*loss);
  } else {
    if (!canStream) checkFitsMemory(info, file.path, devices.native().availableMemory());
    if (file.stream) {
      const auto take = [all = whole.emplace(info)](const Image& part, const Index& start) {
        paste(part, start, all);
      };
      file.stream(warp, output, {1, 1, 1, 1, 1}, take, devices, log);
    } else {
      whole = computeWarp(warp, output, devices, log);
    }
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
  if (file.plan.keepsLabels) checkKeepsLabels(file.path);
  resultVoxels_ += result.geometry.voxelCount();
  files_.push_back(std::move(file));
}

void WarpFiles::fitToSource(WarpFile& file, Log& log) const {
  WarpPlan& plan = file.plan;
  if (file.options) return fitToPixels(plan, transform_, *file.options, log);
  const ResultImage result(transform_.keys);
  if (result.followsBackground()) padWithBackground(plan);
  if (!result.leavesType()) return;
  const Source& source = plan.source.value();
  plan.settings.pixelType = typeForFormat(usualTypeOrSafer(plan.settings.pixelType, source, log), source,
                                          resultInfoOf(plan.warp({})).geometry, file.path);
}

void WarpFiles::write(DeviceRequest request, Log& log) {
  if (files_.empty()) return;
  const bool mayUseDevice = ResultImage(transform_.keys).mayUseDevice();
  Devices devices(log, completed(std::move(request), transform_, resultVoxels_));
  for (WarpFile& file : files_) {
    std::optional<Source>& source = file.plan.source;
    // For the first image, this overlaps the device's start.
    if (source && isSmall(source->info(), devices.native().availableMemory())) source = source->loaded();
    if (source) fitToSource(file, log);
    writeWarp(file, file.chain.value_or(transform_.chain), mayUseDevice, devices, log);
    source.reset();
    log.info(fmt::format("Wrote {}", file.path.string()));
  }
  files_.clear();
}

}  // namespace warpix
