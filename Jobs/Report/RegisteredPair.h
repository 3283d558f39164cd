#pragma once

#include "Components/Models/StageInputs.h"
#include "Components/Resamplers/Warp.h"
#include "Jobs/Report/LoggedRun.h"
#include "Jobs/Report/Report.h"

namespace warpix {

// Before is without any transform, as the images' headers place them.
enum class When { Before, After };

// The values that are shown as black and as white.
struct GreyRange {
  double low = 0, high = 1;

  // One of `count` equal steps.
  int stepOf(double value, int count) const;
};

// A finished registration, read back from its folder.
struct RegisteredPair {
  // In float, and NaN where an image does not reach.
  struct Comparison {
    Image reference, moving;
  };

  // Finds the files that the job leaves open. Throws Error.
  RegisteredPair(ReportJob job, const LoggedRun& record, Log& log);

  const Geometry& grid() const { return inputs.fixed.geometry(); }
  int spaceDimension() const { return grid().dimension - (isSeries ? 1 : 0); }
  const TransformChain& chainOf(When when) const { return when == When::After ? chain : identity; }
  bool isInMask(const Vector& world) const { return !inputs.fixedMask || inputs.fixedMask->contains(world); }
  Region regionInMask() const;

  // The reference is the fixed image, or in a groupwise registration the mean of the grid's frames.
  Comparison compare(const Geometry& onGrid, When when) const;
  // Relative to that of the chain's linear part, in sign: at a fold it is 0 or less.
  Image determinants(const Geometry& onGrid) const;

  ReportJob files;
  std::filesystem::path transformFile;
  std::vector<std::filesystem::path> allFiles;
  std::vector<std::string> warnings;

  StageInputs inputs;
  std::optional<Image> fixedLabels, movingLabels;
  GreyRange fixedRange, movingRange;
  Matrix headerDirection;  // the fixed image's, even where the transform ignores it

  TransformChain chain, identity;
  Matrix linearPart;
  bool isSeries = false;
  bool isGroupwise = false;  // a series that was registered to itself
};

}  // namespace warpix
