#include "Jobs/Filter/FilterJob.h"

#include <map>
#include <utility>

#include "Common/Base/Log.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Stopwatch.h"
#include "Common/Compute/Devices.h"
#include "Common/Compute/JobSize.h"
#include "Common/IO/Files.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/IO/OutputChecks.h"
#include "Common/Image/Regions.h"
#include "Components/Filters/Filter.h"
#include "Jobs/Common/OutputPlaces.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Keeps a launch short, and the count of clipped values within 32 bits.
constexpr int64_t mostTileValues = int64_t{1} << 28;
// On the host a cap is advice, and less than this would only cost time.
constexpr size_t leastHostBudget = size_t{16} << 20;

enum Stage { StartUp, Reading, Upload, Filtering, Download, Writing, StageCount };

class StageTimes {
 public:
  // Gives the stage the time since the last one ended.
  void end(Stage stage) { seconds_[stage] += std::exchange(sinceLast_, {}).seconds(); }

  std::string table() const {
    constexpr std::array names{"start-up", "reading", "upload", "filtering", "download", "writing"};
    std::string text = fmt::format("{:<10} {:>10}", "Stage", "ms");
    for (int stage = 0; stage < StageCount; ++stage)
      text += fmt::format("\n{:<10} {:>10.2f}", names[stage], 1000 * seconds_[stage]);
    return text + fmt::format("\n{:<10} {:>10.2f}", "total", 1000 * total_.seconds());
  }

 private:
  Stopwatch total_, sinceLast_;
  std::array<double, StageCount> seconds_{};
};

std::optional<WindowKind> windowNamed(const std::string& name) {
  const std::map<std::string, WindowKind> windows{{"cross", WindowKind::Cross},
                                                  {"cube", WindowKind::Cube},
                                                  {"mean", WindowKind::Mean},
                                                  {"gauss", WindowKind::Gauss}};
  return windows.contains(name) ? std::optional(windows.at(name)) : std::nullopt;
}

Filter filterOf(const FilterJob& job, const Geometry& grid) {
  if (!job.radius.empty()) return Filter::mean(grid, job.radius);
  if (!job.sigma.empty()) return Filter::gaussian(grid, job.sigma);
  if (!job.kernel) return Filter::copy();
  if (const auto window = windowNamed(*job.kernel))
    return Filter::convolution(grid, windowImage(*window, grid.dimension));
  if (!isThere(*job.kernel))
    throw Error("The kernel {} is no file. Give an image, or cross, cube, mean or gauss.", *job.kernel);
  return Filter::convolution(grid, readImage(*job.kernel));
}

void checkOutput(const FilterJob& job, const ImageInfo& info) {
  std::vector<fs::path> inputs{job.input};
  if (job.kernel && !windowNamed(*job.kernel)) inputs.emplace_back(*job.kernel);
  checkOutputs(inputs, {job.output});
  checkWritable(info, job.output);
  makeFolder(job.output.parent_path());
}

// The region with all that its results depend on.
Region withHalo(const Region& region, const Index& reach, const Index& imageSize) {
  Region grown;
  for (int axis = 0; axis < maxAxes; ++axis) {
    grown.start[axis] = std::max<int64_t>(0, region.start[axis] - reach[axis]);
    grown.size[axis] =
        std::min(imageSize[axis], region.start[axis] + region.size[axis] + reach[axis]) - grown.start[axis];
  }
  return grown;
}

// Halves a tile, where that costs the least, until it has at most `mostVoxels` with its halo. If it would be
// nearly all halo by then, the image stays whole, which a device will refuse.
Index tileSizeFor(const Index& imageSize, const Index& reach, int64_t mostVoxels) {
  constexpr double mostRepeats = 256;
  const auto voxelsRead = [&](Index size) {
    for (int axis = 0; axis < maxAxes; ++axis)
      size[axis] = std::min(imageSize[axis], size[axis] + 2 * reach[axis]);
    return product(size);
  };
  Index tile = imageSize;
  while (voxelsRead(tile) > mostVoxels) {
    Index best = tile;
    double leastRepeats = mostRepeats;
    for (int axis = maxAxes - 1; axis >= 0; --axis) {
      Index half = tile;
      half[axis] = ceilDiv(tile[axis], 2);
      const double repeats = static_cast<double>(voxelsRead(half)) / static_cast<double>(product(half));
      if (half == tile || repeats >= leastRepeats || imageSize[axis] <= 2 * reach[axis] + 1) continue;
      best = half;
      leastRepeats = repeats;
    }
    if (best == tile) return imageSize;
    tile = best;
  }
  return tile;
}

void forEachTile(const Index& imageSize, const Index& tileSize,
                 const std::function<void(const Region&)>& visit) {
  Index tiles;
  std::ranges::transform(imageSize, tileSize, tiles.begin(), ceilDiv);
  for (int64_t number = 0; number < product(tiles); ++number) {
    Region tile{.start = voxelOf({.size = tiles}, number)};
    for (int axis = 0; axis < maxAxes; ++axis) {
      tile.start[axis] *= tileSize[axis];
      tile.size[axis] = std::min(tileSize[axis], imageSize[axis] - tile.start[axis]);
    }
    visit(tile);
  }
}

class FilterRun {
 public:
  FilterRun(const FilterJob& job, Log& log)
      : job_(job),
        log_(log),
        source_(openImage(job.input, job.reading)),
        filter_(naming("filter", job.input, [&] { return filterOf(job, source_.info().geometry); })),
        result_(source_.info()) {
    result_.pixelType = job.pixelType.value_or(result_.pixelType);
    checkOutput(job, result_);
  }

  void run() {
    log_.warnings(source_.warnings());
    const bool isSmall =
        isSmallJob(coreSecondsToFilter(static_cast<int64_t>(result_.valueCount()), filter_.cost()));
    Devices devices(log_, {.device = job_.device, .isSmallJob = isSmall});
    hostBudget_ = std::max(devices.native().availableMemory(), leastHostBudget);
    // This overlaps the device's start.
    if (source_.info().byteCount() < hostBudget_ / 4) source_ = source_.loaded();
    if (source_.isInMemory()) hostBudget_ -= std::min(hostBudget_ / 2, source_.info().byteCount());
    times_.end(Reading);
    devices.run("The filtered image", [&](Backend& backend) { writeResult(backend); });
    warnOfClipping(clipped_, job_.output.filename().string(), result_.pixelType, R"("--pixel-type float")",
                   log_);
    log_.info(fmt::format("Wrote {}", job_.output.string()));
    if (job_.showsTimes) log_.info("\n" + times_.table());
  }

 private:
  int64_t mostVoxelsOn(Backend& backend) const {
    const PixelType from = source_.info().pixelType, to = result_.pixelType;
    const size_t working = filter_.bytesPerValue(from, to), all = bytesOf(from) + 2 * working + bytesOf(to);
    size_t values = hostBudget_ / (all + bytesOf(to));
    if (backend.queue() != nullptr) {
      values =
          std::min({hostBudget_ / (bytesOf(from) + 2 * bytesOf(to)), backend.availableMemory() / 10 * 9 / all,
                    backend.largestBuffer() / working, size_t{mostTileValues}});
    }
    return static_cast<int64_t>(values) / result_.channels;
  }

  void writeResult(Backend& backend) {
    const Geometry& grid = result_.geometry;
    const Index tileSize = tileSizeFor(grid.size, filter_.reach(), mostVoxelsOn(backend));
    if (job_.showsTimes && backend.queue() != nullptr) loadKernels(backend);
    times_.end(StartUp);
    clipped_ = 0;
    if (tileSize == grid.size) {
      write(compute(backend, grid.whole()).withGeometry(grid));
    } else if (ImageStream::supports(job_.output, false)) {
      ImageStream file(result_, job_.output);
      forEachTile(grid.size, tileSize, [&](const Region& tile) {
        file.write(compute(backend, tile), tile.start);
        times_.end(Writing);
      });
      if (const auto loss = file.commit()) log_.warning(*loss);
    } else {
      const Image whole(result_);
      forEachTile(grid.size, tileSize,
                  [&](const Region& tile) { paste(compute(backend, tile), tile.start, whole); });
      write(whole);
    }
    times_.end(Writing);
  }

  void write(const Image& image) const {
    if (const auto loss = writeImage(image, job_.output)) log_.warning(*loss);
  }

  // Filters a few zeros, so that compiling counts as start-up.
  void loadKernels(Backend& backend) const {
    ImageInfo info = source_.info();
    for (int64_t& length : info.geometry.size) length = std::min<int64_t>(length, 2);
    filter_.apply(backend, {info, backend.zeros(info.byteCount())}, result_.pixelType);
    backend.queue()->finish();
  }

  Image compute(Backend& backend, const Region& tile) {
    const Region read = withHalo(tile, filter_.reach(), result_.geometry.size);
    Region inner = tile;
    std::ranges::transform(tile.start, read.start, inner.start.begin(), std::minus());
    const Image part = source_.read(read);
    times_.end(Reading);
    const ImageBuffer input{part.info(), backend.share(part.storage(), part.bytes().size())};
    times_.end(Upload);
    ClipCount count{inner};
    const ImageBuffer output = filter_.apply(backend, input, result_.pixelType, &count);
    clipped_ += count.values;
    if (backend.queue() != nullptr) backend.queue()->finish();
    times_.end(Filtering);
    Image result = crop(toHost(backend, output), inner);
    times_.end(Download);
    return result;
  }

  const FilterJob& job_;
  Log& log_;
  StageTimes times_;
  Source source_;
  Filter filter_;
  ImageInfo result_;
  size_t hostBudget_ = 0;
  int64_t clipped_ = 0;
};

}  // namespace

void warnOfClipping(int64_t values, std::string_view image, PixelType type, std::string_view remedy,
                    Log& log) {
  if (values == 0) return;
  log.warning(R"({} values of {} did not fit the pixel type "{}" and were clipped. {} keeps them.)", values,
              image, nameOf(type), remedy);
}

void runFilter(const FilterJob& job, Log& log) {
  withThreadLimit(job.threads, [&] { FilterRun(job, log).run(); });
}

}  // namespace warpix
