#include "Jobs/Apply/WarpBatch.h"

#include "Common/Base/Parallel.h"
#include "Common/IO/ImageFile.h"
#include "Components/Factory/RetiredNames.h"
#include "Components/Registrations/DeviceKeys.h"
#include "Components/Registrations/ResultImage.h"
#include "Components/Resamplers/SeriesResampler.h"
#include "Jobs/Apply/ResultSize.h"

namespace warpix {
namespace {

// Leaves room for the spline's coefficients in float and for the result.
bool isSmall(const ImageInfo& info, size_t hostMemory) {
  return info.byteCount() + info.valueCount() * sizeof(float) < hostMemory / 4;
}

}  // namespace

Warp WarpBatch::warpOf(const Item& item) const {
  return {stored_.chain, item.grid.placed, item.settings, item.source ? &*item.source : nullptr};
}

WarpBatch::Item WarpBatch::checked(Item item) const {
  if (item.source) item.source = item.source->withGeometry(stored_.placed(item.source->info().geometry));
  checkSeriesWarp(warpOf(item), item.path);
  return item;
}

DeviceRequest WarpBatch::completed(DeviceRequest request, int64_t resultVoxels) const {
  const DeviceRequest fromKeys = deviceRequestOf(stored_.keys);
  request.type = fromKeys.type;
  request.id = fromKeys.id;
  request.isSmallJob = isSmallResampling(resultVoxels, threadCount());
  return request;
}

Image WarpBatch::compute(Item item, DeviceRequest request, Log& log) const {
  item = checked(std::move(item));
  Devices devices(log, completed(std::move(request), resultInfoOf(warpOf(item)).geometry.voxelCount()));
  return computeWarp(warpOf(item), ResultImage(stored_.keys).outputTo(item.path, item.grid.header), devices,
                     log);
}

void WarpBatch::add(Item item) {
  item = checked(std::move(item));
  const ImageInfo result = resultInfoOf(warpOf(item));
  checkResultSize(stored_.keys, result, item.path, item.compresses);
  checkWritable(result, item.path);
  resultVoxels_ += result.geometry.voxelCount();
  items_.push_back(std::move(item));
}

void WarpBatch::write(DeviceRequest request, Log& log) {
  if (items_.empty()) return;
  const ResultImage fileSettings(stored_.keys);
  Devices devices(log, completed(std::move(request), resultVoxels_));
  for (Item& item : items_) {
    if (item.source) {
      for (const std::string& warning : item.source->warnings()) log.warning(warning);
    }
    // For the first image, this overlaps the device's start.
    if (item.source && isSmall(item.source->info(), devices.native().availableMemory())) {
      item.source = item.source->loaded();
    }
    Output output = fileSettings.outputTo(item.path, item.grid.header);
    output.compresses = item.compresses;
    writeWarp(warpOf(item), output, devices, log);
    item.source.reset();
    log.info(fmt::format("Wrote {}", item.path.string()));
  }
  items_.clear();
}

// A GPU draws level with 2 threads at 16 million voxels, and with 16 at about 80 million. Then the disk
// sets the pace.
bool isSmallResampling(int64_t voxels, int threads) {
  return voxels < int64_t{4'000'000} * (2 + std::min(threads, 16));
}

StoredTransform loadTransform(const std::filesystem::path& path, Log& log) {
  StoredTransform stored = readTransformFile(path);
  for (const std::string& warning : stored.warnings) log.warning(warning);
  replaceRetiredNames(stored.keys, log);
  return stored;
}

}  // namespace warpix
