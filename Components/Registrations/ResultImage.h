#pragma once

#include <string>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Resamplers/Warp.h"

namespace warpix {

// How a parameter or transform file asks for its result image to be made and stored.
class ResultImage {
 public:
  explicit ResultImage(const ParameterMap& keys);

  // `tag` goes before the ending: "result.0.R2.mha" has the tag ".0.R2".
  std::string fileName(std::string_view tag) const { return named(name_, tag); }
  std::string named(std::string_view stem, std::string_view tag) const;

  const WarpSettings& settings() const { return settings_; }
  bool compresses() const { return compresses_; }
  bool mayUseDevice() const { return mayUseDevice_; }

  // What the keys leave to each image. See PixelDefaults.h.
  bool leavesType() const { return leavesType_; }
  bool leavesInterpolator() const { return leavesInterpolator_; }
  bool followsBackground() const { return followsBackground_; }
  // Takes over an earlier stage's padding with the background, unless these keys say how to pad.
  void follow(const ResultImage& earlier) {
    followsBackground_ = followsBackground_ || (leavesPadding_ && earlier.followsBackground_);
  }
  // These note what the moving image has decided, for programs that only read the usual keys.
  void chooseType(PixelType type) { settings_.pixelType = type; }
  void chooseBackground(double value) { settings_.defaultValue = value; }

  // The blocks of a transform file that follow the transform's own.
  std::string transformFileBlocks() const;

 private:
  std::string name_, format_, interpolatorName_;
  WarpSettings settings_;
  bool compresses_, mayUseDevice_;
  bool leavesType_, leavesInterpolator_, leavesPadding_, followsBackground_;
};

}  // namespace warpix
