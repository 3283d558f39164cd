#pragma once

#include <Eigen/Core>
#include <array>
#include <string>
#include <vector>

#include "warpix/Geometry.h"

namespace warpix {

// Where a NIfTI header says that its voxels lie, in RAS and in its own units. It says so up to three times.
struct NiftiPlace {
  using Affine = Eigen::Matrix<double, 3, 4>;

  std::array<double, 8> pixdim{};
  int units = 0, qformCode = 0, sformCode = 0;
  double startTime = 0;
  Eigen::Vector3d quaternion = Eigen::Vector3d::Zero(), qoffset = Eigen::Vector3d::Zero();
  Affine sform = Affine::Zero();
};

// Completes a geometry that has its size, and warns where the header contradicts itself. Throws Error.
void placeNifti(const NiftiPlace& place, Geometry& geometry, std::vector<std::string>& warnings);

// An sform whose axes are further from right angles, in degrees, is neither read nor written.
constexpr double largestNiftiSkew = 1;

}  // namespace warpix
