#pragma once

#include <filesystem>
#include <string>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Resamplers/Warp.h"

namespace warpix {

// How a parameter or transform file asks for its result image to be made and stored.
class ResultImage {
 public:
  explicit ResultImage(const ParameterMap& keys);

  // `tag` goes before the ending: "result.0.R2.mha" has the tag ".0.R2".
  std::filesystem::path fileName(std::string_view tag) const { return named(name_, tag); }
  std::filesystem::path named(std::string_view stem, std::string_view tag) const;

  // Throws if the format cannot hold an image on this grid.
  void checkWritable(const Geometry& grid, const std::filesystem::path& folder) const;

  const WarpSettings& settings() const { return settings_; }
  Output outputTo(const std::filesystem::path& path, const Geometry& headerGrid) const {
    return {path, headerGrid, compresses_, mayUseDevice_};
  }

  // An image as it is, in the result's pixel type.
  void store(const Image& image, const std::filesystem::path& path) const;

  // The blocks of a transform file that follow the transform's own.
  std::string transformFileBlocks() const;

 private:
  std::string name_, format_, interpolatorName_;
  WarpSettings settings_;
  bool compresses_, mayUseDevice_;
};

}  // namespace warpix
