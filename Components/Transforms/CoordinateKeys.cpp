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

// The fixed grid's keys have no prefix.
void writeForms(ParameterMap& keys, const std::string& prefix, const Geometry& grid) {
  const std::optional<NiftiForms>& forms = tagsOf(grid).forms;
  if (!forms) return;
  keys.set(prefix + codesKey, std::array{forms->qformCode, forms->sformCode});
  if (forms->toOther) keys.set(prefix + (forms->followsQform ? toSformKey : toQformKey), *forms->toOther);
}

std::optional<NiftiForms> formsIn(const ParameterMap& keys, const std::string& prefix) {
  if (!keys.has(prefix + codesKey)) return std::nullopt;
  const std::vector<int> codes = keys.list<int>(prefix + codesKey);
  if (codes.size() != 2) keys.reject(prefix + codesKey, "needs the code of the qform and that of the sform.");
  NiftiForms forms{codes[0], codes[1], {}, keys.has(prefix + toSformKey)};
  const std::string key = prefix + (forms.followsQform ? toSformKey : toQformKey);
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
  if (sizedAxesOf(fixed) < fixed.dimension) keys.set(voxelSizeKey, false);
  writeUnits(keys, fixedPrefix, fixed);
  writeForms(keys, "", fixed);
  if (!moving) return;
  writeGridKeys(keys, movingPrefix, *moving);
  keys.erase(movingPrefix + "Index");
  writeUnits(keys, movingPrefix, *moving);
  writeForms(keys, movingPrefix, *moving);
}

Geometry fixedGridIn(const ParameterMap& keys, int dimension, Coordinates coordinates) {
  Geometry grid = readGridKeys(keys, "", dimension);
  if (coordinates == Coordinates::Itk52) return grid;
  const GridTags tags{.statesVoxelSize = keys.get(voxelSizeKey, true) || grid.spacing != Geometry{}.spacing,
                      .forms = formsIn(keys, "")};
  return withUnitsIn(keys, fixedPrefix, withTags(grid, tags), coordinates);
}

std::optional<Geometry> movingGridIn(const ParameterMap& keys, int dimension, Coordinates coordinates) {
  if (!keys.has(movingPrefix + "Size")) return std::nullopt;
  const Geometry grid =
      withTags(readGridKeys(keys, movingPrefix, dimension), {.forms = formsIn(keys, movingPrefix)});
  return withUnitsIn(keys, movingPrefix, grid, coordinates);
}

}  // namespace warpix
