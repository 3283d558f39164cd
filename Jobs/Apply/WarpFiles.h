#pragma once

#include <filesystem>

#include "Components/Registrations/ApplyTransform.h"

namespace warpix {

struct WarpFile {
  WarpPlan plan;
  std::filesystem::path path;
  bool compresses = false;
  bool isKept = false;  // in memory too
};

// Turns a colour source into its luminance, if the format cannot hold the result's colours.
void fitColoursToFormat(WarpFile& file, Log& log);

// Streams the result to its file where the format allows. Returns it if it is to be kept.
std::optional<Image> writeWarp(const WarpFile& file, const TransformChain& chain, bool mayUseDevice,
                               Devices& devices, Log& log);

// The images that one command makes of one transform. Each is checked when it is added, before any work,
// and they share one start of the device. The transform must outlive this.
class WarpFiles {
 public:
  explicit WarpFiles(const FittedTransform& transform) : transform_(transform) {}

  void add(WarpFile file);
  // `request` holds what the command line says; the transform's keys are added to it.
  void write(DeviceRequest request, Log& log);

 private:
  const FittedTransform& transform_;
  std::vector<WarpFile> files_;
  int64_t resultVoxels_ = 0;
};

}  // namespace warpix
