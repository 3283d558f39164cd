#pragma once

#include <optional>
#include <vector>

#include "Components/Resamplers/Warp.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// The images that one command makes of one transform. Each is checked when it is added, before any work,
// and they share one start of the device. The transform must outlive this.
class WarpBatch {
 public:
  explicit WarpBatch(const StoredTransform& stored) : stored_(stored) {}

  struct Item {
    ResultGrid grid;
    WarpSettings settings;
    std::filesystem::path path;
    std::optional<ImageSource> source{};  // as its header places it
    bool compresses = false;
  };
  void add(Item item);

  // `request` holds what the command line says; the transform file's keys are added to it.
  void write(DeviceRequest request, Log& log);

  // One item that was not added, into memory. Its path names it in messages.
  Image compute(Item item, DeviceRequest request, Log& log) const;

 private:
  Item checked(Item item) const;
  DeviceRequest completed(DeviceRequest request, int64_t resultVoxels) const;
  Warp warpOf(const Item& item) const;

  const StoredTransform& stored_;
  std::vector<Item> items_;
  int64_t resultVoxels_ = 0;
};

// Whether that many threads resample this many voxels in less time than a GPU takes to start.
bool isSmallResampling(int64_t voxels, int threads);

// Reads a transform and passes its warnings on.
StoredTransform loadTransform(const std::filesystem::path& path, Log& log);

}  // namespace warpix
