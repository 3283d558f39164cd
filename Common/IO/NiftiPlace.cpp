#include "Common/IO/NiftiPlace.h"

#include <nifti/nifti1.h>

#include <Eigen/Geometry>
#include <Eigen/LU>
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

// Frequencies, and no unit at all, are no times.
std::optional<double> secondsPerUnit(int units) {
  switch (XYZT_TO_TIME(units)) {  // clang-format off
    case NIFTI_UNITS_SEC: return 1;
    case NIFTI_UNITS_MSEC: return 1e-3;
    case NIFTI_UNITS_USEC: return 1e-6;
    default: return std::nullopt;
  }  // clang-format on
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
                            : axis == 3 ? secondsPerUnit(place.units).value_or(1)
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

GridTags tagsFor(const NiftiPlace& place, const Geometry& geometry) {
  GridTags tags{.statesAxes = place.qformCode > 0 || place.sformCode > 0};
  const bool hasUnitSpacing = std::all_of(geometry.spacing.begin(), geometry.spacing.begin() + 3,
                                          [](double step) { return step == 1; });
  tags.statesVoxelSize = tags.statesAxes || !hasUnitSpacing || XYZT_TO_SPACE(place.units) != 0;
  tags.forms = {std::max(place.qformCode, 0), std::max(place.sformCode, 0)};
  const std::optional<double> seconds = secondsPerUnit(place.units);
  if (geometry.dimension > 3 || seconds) tags.time = {3, seconds};
  return tags;
}

// Nothing if the other matrix is unusable.
std::optional<std::array<double, 12>> rowsBetween(const Geometry& used, const Geometry& other) {
  std::array<double, 12> rows{};
  const Eigen::Matrix4d map = matrixOf(other) * matrixOf(used).inverse();
  Eigen::Map<Eigen::Matrix<double, 3, 4, Eigen::RowMajor>>(rows.data()) = map.topRows<3>();
  return map.allFinite() && std::isnormal(map.determinant()) ? std::optional(rows) : std::nullopt;
}

}  // namespace

bool itkTakesForOrthogonal(const Affine& sform) {
  const Eigen::Matrix3d axes = sform.leftCols<3>().colwise().normalized();
  return sform.allFinite() &&
         (axes * axes.transpose() - Eigen::Matrix3d::Identity()).cwiseAbs().maxCoeff() <= 1e-4;
}

Eigen::Matrix4d matrixOf(const Geometry& geometry) {
  Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis)
      matrix(row, axis) = geometry.direction[row][axis] * geometry.spacing[axis];
    matrix(row, 3) = geometry.origin[row];
  }
  return matrix;
}

Vector worldScalesOf(const NiftiPlace& place) {
  const double unit = millimetresPerUnit(place.units);
  const double sign = place.qformCode > 0 || place.sformCode > 0 ? -1 : 1;
  return {sign * unit, sign * unit, unit, 1};
}

Geometry placedAsInNiftyReg(const NiftiPlace& place, Geometry geometry) {
  const Vector scales = worldScalesOf(place);
  Affine matrix = place.sformCode > 0   ? place.sform
                  : place.qformCode > 0 ? qformOf(place)
                                        : Affine::Identity();
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    if (place.sformCode <= 0) matrix.col(axis) *= std::abs(place.pixdim[axis + 1]);
    PerAxis step{};
    for (int row = 0; row < geometry.dimension; ++row) step[row] = scales[row] * matrix(row, axis);
    setStep(geometry, axis, step);
    geometry.origin[axis] = scales[axis] * matrix(axis, 3) + 0.0;
  }
  return tagged(geometry, tagsFor(place, geometry));
}

void placeNifti(const NiftiPlace& place, Geometry& geometry, GridTags& tags,
                std::vector<std::string>& warnings) {
  const double unit = millimetresPerUnit(place.units);
  geometry.spacing = spacingOf(place, geometry);
  if (geometry.dimension > 3) geometry.origin[3] = place.startTime * secondsPerUnit(place.units).value_or(1);
  tags = tagsFor(place, geometry);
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
  const Geometry& other = usesSform ? byQform : shown;
  if (hasQform && !(largestShift(geometry, other) < 1e-3 * unit)) {
    tags.forms->toOther = rowsBetween(geometry, other);
    tags.forms->followsQform = !usesSform;
  }
  if (hasQform && !liesLike(usesSform ? bySform : shown, byQform)) {
    const std::string skew = itkTakesForOrthogonal(sform)
                                 ? ""
                                 : fmt::format(", and the sform is skewed by {:.3g} degrees", skewOf(sform));
    warnings.push_back(fmt::format(
        "its qform and sform differ by up to {:.3g} mm{}. The {} is used, as in ITK, while some viewers take "
        "the {}. NIfTI results on this grid keep both. If one is wrong, copy the right one over it.",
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
