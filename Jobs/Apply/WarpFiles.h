#pragma once

#include <filesystem>

#include "Components/Registrations/ApplyTransform.h"
#include "Components/Resamplers/WarpParts.h"

namespace warpix {

using WarpStreamer = void(const Warp&, const Output&, const Index& tileShape, const PartSink&, Devices&,
                          Log&);

struct WarpFile {
  WarpPlan plan;
  std::filesystem::path path;
  bool compresses = false;
  bool isKept = false;  // in memory too
  // What planImage() was given. Without them, WarpFiles treats the source as transformix does.
  std::optional<ApplyOptions> options{};
  std::function<WarpStreamer> stream{};  // in place of streamWarp(), if others compute the parts
  std::optional<TransformChain>
      chain{};  // in place of that of WarpFiles, for frames that lie each in its own way
};

// For a result in a format that is not written in parts. The second throws Error.
bool fitsMemory(const ImageInfo& info, size_t hostMemory);
void checkFitsMemory(const ImageInfo& info, const std::filesystem::path& path, size_t hostMemory);

// The wanted type, or another that the file's format has and that holds the image's values. Throws Error if
// there is none.
PixelType typeForFormat(PixelType wanted, const Source& image, const Geometry& grid,
                        const std::filesystem::path& path);

// Turns a colour source into its luminance, if the format cannot hold the result's colours. Returns whether
// it has.
bool fitColoursToFormat(WarpFile& file, Log& log);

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
  void fitToSource(WarpFile& file, Log& log) const;

  const FittedTransform& transform_;
  std::vector<WarpFile> files_;
  int64_t resultVoxels_ = 0;
};

}  // namespace warpix
