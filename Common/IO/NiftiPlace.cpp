#include "Common/IO/NiftiPlace.h"

#include <nifti/nifti1.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "Common/Base/Error.h"
#include "Common/IO/Placement.h"

namespace warpix {
namespace {

using Affine = NiftiPlace::Affine;

double millimetresPerUnit(int units) {
  const int unit = XYZT_TO_SPACE(units);
  return unit == NIFTI_UNITS_METER ? 1e3 : unit == NIFTI_UNITS_MICRON ? 1e-3 : 1;
}

double secondsPerUnit(int units) {
  const int unit = XYZT_TO_TIME(units);
  return unit == NIFTI_UNITS_MSEC ? 1e-3 : unit == NIFTI_UNITS_USEC ? 1e-6 : 1;
}

Affine qformOf(const NiftiPlace& place) {
  const Eigen::Vector3d& axis = place.quaternion;
  const double rest = 1 - axis.squaredNorm();
  constexpr double halfTurn = 1e-7;  // the standard's threshold
  const Eigen::Quaterniond turn(rest < halfTurn ? 0 : std::sqrt(rest), axis.x(), axis.y(), axis.z());
  Affine qform;
  qform << turn.normalized().toRotationMatrix(), place.qoffset;
  if (place.pixdim[0] < 0) qform.col(2) *= -1;
  return qform;
}

// The header of a plane may leave the third axis out.
Affine sformOf(const NiftiPlace& place, const Geometry& geometry) {
  Affine sform = place.sform;
  if (geometry.size[2] == 1 && sform.col(2).isZero(0)) sform.col(2) = sform.col(0).cross(sform.col(1));
  return sform;
}

// Signed. It may be missing where it does not matter, or where the sform has it.
PerAxis spacingOf(const NiftiPlace& place, const Geometry& geometry) {
  PerAxis spacing = geometry.spacing;
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    double step = place.pixdim[axis + 1];
    if (!std::isnormal(step) && axis < 3 && place.sformCode > 0) step = place.sform.col(axis).norm();
    if (!std::isnormal(step) && (axis >= 3 || geometry.size[axis] == 1)) step = 1;
    spacing[axis] = step * (axis < 3    ? millimetresPerUnit(place.units)
                            : axis == 3 ? secondsPerUnit(place.units)
                                        : 1);
  }
  return spacing;
}

// Takes the directions and the origin from the matrix, and turns them to LPS.
Geometry placedBy(const Affine& matrix, double unit, Geometry geometry) {
  const int axes = std::min(geometry.dimension, 3);
  for (int row = 0; row < axes; ++row) {
    const double sign = row < 2 ? -1 : 1;
    geometry.origin[row] = sign * matrix(row, 3) * unit + 0.0;  // adding zero drops the sign of -0
    for (int axis = 0; axis < axes; ++axis)
      geometry.direction[row][axis] = sign * matrix(row, axis) / matrix.col(axis).head(axes).norm() + 0.0;
  }
  return geometry;
}

// The sform alone, without the header's spacing: what nibabel and most viewers show.
Geometry asSformSays(const Affine& sform, double unit, const Geometry& sized) {
  Geometry geometry = placedBy(sform, unit, sized);
  for (int axis = 0; axis < std::min(geometry.dimension, 3); ++axis)
    geometry.spacing[axis] = sform.col(axis).norm() * unit;
  return geometry;
}

// In degrees; 90 for a matrix that is singular or not finite.
double skewOf(const Affine& sform) {
  const double skew = skewOf(placedBy(sform, 1, {.dimension = 3}));
  return sform.allFinite() && sform.leftCols<3>().colwise().norm().minCoeff() > 0 ? skew : 90;
}

bool itkTakesForOrthogonal(const Affine& sform) {
  const Eigen::Matrix3d axes = sform.leftCols<3>().colwise().normalized();
  return sform.allFinite() &&
         (axes * axes.transpose() - Eigen::Matrix3d::Identity()).cwiseAbs().maxCoeff() <= 1e-4;
}

void requireSlightSkew(const Affine& sform) {
  const double skew = skewOf(sform);
  if (skew > 89.99)
    throw Error("its sform is singular. Give each axis a direction of its own in the header.");
  if (skew <= largestNiftiSkew) return;
  throw Error(
      "its sform is skewed: the axes are {:.3g} degrees from right angles, where up to {} is read, and it "
      "has no qform. Resample it to orthogonal axes, or save it as .nrrd or .mha, which hold any axes.",
      skew, largestNiftiSkew);
}

}  // namespace

void placeNifti(const NiftiPlace& place, Geometry& geometry, std::vector<std::string>& warnings) {
  const double unit = millimetresPerUnit(place.units);
  geometry.spacing = spacingOf(place, geometry);
  if (geometry.dimension > 3) geometry.origin[3] = place.startTime * secondsPerUnit(place.units);
  const bool hasQform = place.qformCode > 0;
  const Geometry byQform =
      withPositiveSpacing(hasQform ? placedBy(qformOf(place), unit, geometry) : geometry);
  if (place.sformCode <= 0) {
    geometry = byQform;
    return;
  }

  const Affine sform = sformOf(place, geometry);
  if (!hasQform) requireSlightSkew(sform);
  const Geometry bySform = withPositiveSpacing(placedBy(sform, unit, geometry));
  // Where the two agree, the sform is the more precise.
  const bool agrees = largestShift(bySform, byQform) < 1e-3 * unit;
  const bool usesSform =
      !hasQform || (itkTakesForOrthogonal(sform) && (place.sformCode == NIFTI_XFORM_SCANNER_ANAT || agrees));
  geometry = usesSform ? bySform : byQform;

  const Geometry shown = asSformSays(sform, unit, geometry);
  if (hasQform && !liesLike(usesSform ? bySform : shown, byQform)) {
    const std::string skew = itkTakesForOrthogonal(sform)
                                 ? ""
                                 : fmt::format(", and the sform is skewed by {:.3g} degrees", skewOf(sform));
    warnings.push_back(fmt::format(
        "its qform and sform differ by up to {:.3g} mm{}. The {} is used, as in ITK, so a viewer that takes "
        "the {} shows results displaced. Copy the right one over the other.",
        largestShift(usesSform ? bySform : shown, byQform), skew, usesSform ? "sform" : "qform",
        usesSform ? "qform" : "sform"));
  }
  if (usesSform && !liesLike(shown, bySform)) {
    warnings.push_back(fmt::format(
        "its pixdim and its sform differ in the size or sign of a voxel, which moves voxels by up to {:.3g} "
        "mm. The pixdim is used, as in ITK. Correct the one that is wrong.",
        largestShift(shown, bySform)));
  }
}

}  // namespace warpix
