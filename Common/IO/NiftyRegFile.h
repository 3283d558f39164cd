#pragma once

// NiftyReg's transforms, which are NIfTI images with the intent name NREG_TRANS.

#include <filesystem>
#include <optional>
#include <vector>

#include "Common/Image/Space.h"

namespace warpix {

// All of it is in LPS and mm.
struct NiftyRegFile {
  enum class Kind { Field, LinearGrid, CubicGrid };

  Kind kind = Kind::Field;
  Geometry nodes;
  std::vector<double> displacements{};  // of the nodes, interleaved
  // Set if those are velocities. A negative number runs them backwards, and 0 leaves it to the reader.
  std::optional<int> squarings{};
  // A symmetric registration puts half of its affine start on either side of a grid or a flow.
  std::optional<AffineMap> before{}, after{};
};

// Nothing for a file of any other program. Throws Error.
std::optional<NiftyRegFile> readNiftyRegFile(const std::filesystem::path& path);

}  // namespace warpix
