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

  // The blocks of a transform file that follow the transform's own.
  std::string transformFileBlocks() const;

 private:
  std::string name_, format_, interpolatorName_;
  WarpSettings settings_;
  bool compresses_, mayUseDevice_;
};

}  // namespace warpix
