#include "Components/Interpolators/RayCasting.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "Components/Keys/ComponentKeys.h"

namespace warpix {
namespace {

const std::string finalLabel = "ResampleInterpolator0";

// False if neither the labelled nor the plain key is there.
bool readNumbers(const ParameterMap& keys, const std::string& label, const std::string& name,
                 std::span<double> numbers) {
  const std::string key = keys.has(label + name) ? label + name : name;
  const std::vector<double> given = keys.list<double>(key);
  if (given.empty()) return false;
  if (given.size() < numbers.size()) keys.reject(key, "needs {} numbers.", numbers.size());
  if (!std::ranges::all_of(given, [](double number) { return std::isfinite(number); }))
    keys.reject(key, "must hold finite numbers.");
  std::copy_n(given.begin(), numbers.size(), numbers.begin());
  return true;
}

RayCasting readSource(const ParameterMap& keys, const std::string& label) {
  RayCasting rays;
  if (!readNumbers(keys, label, "FocalPoint", rays.focalPoint)) {
    keys.reject(label + "FocalPoint",
                "is needed to cast rays. Give the place of the X-ray source, as x, y and z in the fixed "
                "image's coordinates.");
  }
  readNumbers(keys, label, "PreParameters", rays.pose);
  return rays;
}

}  // namespace

RayCasting readRayCasting(const ComponentKeys& keys) {
  if (keys.dimension() != 3) {
    keys.map.reject("Interpolator",
                    "casts rays, which needs 3-D images. Save the X-ray image as a volume of one slice.");
  }
  RayCasting rays = readSource(keys.map, keys.label);
  rays.threshold = keys.get<double>("Threshold");
  return rays;
}

RayCasting readFinalRayCasting(const ParameterMap& keys) {
  const bool borrows =
      !keys.has(finalLabel + "FocalPoint") && !keys.has("FocalPoint") && keys.has("Interpolator0FocalPoint");
  RayCasting rays = readSource(keys, borrows ? "Interpolator0" : finalLabel);
  // As in elastix, only the result's pose turns about this centre. The metric's turns about the origin.
  if (!borrows) readNumbers(keys, finalLabel, "CenterOfRotationPoint", rays.centre);
  rays.threshold = setting<double>(keys, "Threshold");
  if (!std::isfinite(rays.threshold)) keys.reject("Threshold", "must be a finite number.");
  return rays;
}

void writeFinalRayCasting(const RayCasting& rays, ParameterMap& keys) {
  keys.set("FocalPoint", rays.focalPoint);
  keys.set("PreParameters", rays.pose);
  // The plain key is the transform's, which may have found its own centre.
  keys.set(finalLabel + "CenterOfRotationPoint", rays.centre);
  keys.set("Threshold", rays.threshold);
}

}  // namespace warpix
