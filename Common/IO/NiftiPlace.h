#pragma once

#include <Eigen/Core>
#include <array>
#include <string>
#include <vector>

#include "Common/Image/GridTags.h"
#include "Common/Image/Space.h"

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
void placeNifti(const NiftiPlace& place, Geometry& geometry, GridTags& tags,
                std::vector<std::string>& warnings);

// NiftyReg takes the sform as it is wherever there is one.
Geometry placedAsInNiftyReg(const NiftiPlace& place, Geometry geometry);

// The factors that take the header's coordinates to LPS and mm.
Vector worldScalesOf(const NiftiPlace& place);

// From the first three indices to the world.
Eigen::Matrix4d matrixOf(const Geometry& geometry);

bool itkTakesForOrthogonal(const NiftiPlace::Affine& sform);

// An sform whose axes are further from right angles, in degrees, is neither read nor written.
constexpr double largestNiftiSkew = 1;

}  // namespace warpix
