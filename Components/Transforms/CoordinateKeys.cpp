#include "Components/Transforms/CoordinateKeys.h"

#include <algorithm>

#include "Common/Image/Coordinates.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

constexpr auto coordinatesKey = "ImageCoordinates", voxelSizeKey = "FixedImageStatesVoxelSize",
               codesKey = "NiftiFormCodes", toSformKey = "NiftiQformToSform",
               toQformKey = "NiftiSformToQform";
const std::string fixedPrefix = "FixedImage", movingPrefix = "MovingImage";

void writeUnits(ParameterMap& keys, const std::string& prefix, const Geometry& grid) {
  const Vector units = unitsOf(grid);
  if (!units.isOnes(0)) keys.set(prefix + "Units", std::vector(units.data(), units.data() + grid.dimension));
}

Geometry withUnitsIn(const ParameterMap& keys, const std::string& prefix, const Geometry& grid,
                     Coordinates coordinates) {
  Vector units = findVector(keys, prefix + "Units", grid.dimension).value_or(Vector::Ones());
  units.tail(spaceAxes - grid.dimension).setOnes();
  if (units.minCoeff() * largestPlaceValue < 1) keys.reject(prefix + "Units", "must be above 0.");
  return withUnits(grid, units, coordinates);
}

std::optional<NiftiForms> formsIn(const ParameterMap& keys) {
  if (!keys.has(codesKey)) return std::nullopt;
  const std::vector<int> codes = keys.list<int>(codesKey);
  if (codes.size() != 2) keys.reject(codesKey, "needs the code of the qform and that of the sform.");
  NiftiForms forms{codes[0], codes[1], {}, keys.has(toSformKey)};
  const char* key = forms.followsQform ? toSformKey : toQformKey;
  if (!keys.has(key)) return forms;
  const std::vector<double> rows = placeValues(keys, key);
  if (rows.size() != forms.toOther.emplace().size()) keys.reject(key, "needs three rows of four values.");
  std::ranges::copy(rows, forms.toOther->begin());
  return forms;
}

}  // namespace

std::optional<Coordinates> coordinatesIn(const ParameterMap& keys) {
  const std::optional<std::string> name = keys.find<std::string>(coordinatesKey);
  if (!name) return std::nullopt;
  if (name != "Stated" && name != "ITK")
    keys.reject(coordinatesKey, R"(must be "Stated" or "ITK". If a newer warpix wrote it, use that one.)");
  return name == "ITK" ? Coordinates::Itk : Coordinates::Stated;
}

void writeCoordinateKeys(ParameterMap& keys, Coordinates coordinates, const Geometry& fixed,
                         const std::optional<Geometry>& moving) {
  if (coordinates == Coordinates::Itk52) return;
  keys.set(coordinatesKey, coordinates == Coordinates::Itk ? "ITK" : "Stated");
  const GridTags& tags = tagsOf(fixed);
  if (!tags.statesVoxelSize && isAsRead(fixed)) keys.set(voxelSizeKey, false);
  writeUnits(keys, fixedPrefix, fixed);
  if (const std::optional<NiftiForms>& forms = tags.forms) {
    keys.set(codesKey, std::array{forms->qformCode, forms->sformCode});
    if (forms->toOther) keys.set(forms->followsQform ? toSformKey : toQformKey, *forms->toOther);
  }
  if (!moving) return;
  writeGridKeys(keys, movingPrefix, *moving);
  keys.erase(movingPrefix + "Index");
  writeUnits(keys, movingPrefix, *moving);
}

Geometry fixedGridIn(const ParameterMap& keys, int dimension, Coordinates coordinates) {
  const Geometry grid = readGridKeys(keys, "", dimension);
  if (coordinates == Coordinates::Itk52) return grid;
  const GridTags tags{.statesVoxelSize = keys.get(voxelSizeKey, true) || grid.spacing != Geometry{}.spacing,
                      .forms = formsIn(keys)};
  return withUnitsIn(keys, fixedPrefix, withTags(grid, tags), coordinates);
}

std::optional<Geometry> movingGridIn(const ParameterMap& keys, int dimension, Coordinates coordinates) {
  if (!keys.has(movingPrefix + "Size")) return std::nullopt;
  return withUnitsIn(keys, movingPrefix, readGridKeys(keys, movingPrefix, dimension), coordinates);
}

}  // namespace warpix
