#include "Common/IO/Points/PointFile.h"

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"

namespace warpix {

namespace fs = std::filesystem;

bool PointReading::takesUnits(Log& log) const {
  if (!isInMillimetres()) {
    log.warning(
        "{} states a unit, but its numbers are taken as they are: the transform is in the coordinates that "
        "ITK gives its images, which have no unit.",
        source);
  }
  return isInMillimetres();
}

bool PointFile::isElastixList() const {
  const auto* table = std::get_if<Table>(&form);
  return table != nullptr ? table->isList : std::holds_alternative<std::monostate>(form);
}

AffineMap PointFile::toIndexOf(const AffineMap& indexToWorld) const {
  AffineMap toIndex;
  for (int axis = 0; axis < 2 && hasLengthsInPlane; ++axis)
    toIndex.linear(axis, axis) /= indexToWorld.linear.col(axis).norm();
  return toIndex;
}

PointFile readPointFile(const fs::path& path, int dimension, Coordinates coordinates, Log& log,
                        std::optional<int64_t> frameCount) {
  const std::string ending = lowerCase(path.extension().string());
  const PointReading reading{path.string(), dimension, coordinates, frameCount};
  if (ending == ".json") return readMarkups(path, reading, log);
  if (ending != ".vtk") return parsePointText(readSavedText(path), reading, log);
  VtkMesh mesh = readVtkMesh(path, dimension);
  return {.dimension = dimension, .points = std::move(mesh.points), .form = std::move(mesh.frame)};
}

void checkUnit(const PointFile& file, const Geometry& grid, const fs::path& path, Log& log) {
  constexpr double coarsestMicroscopy = 0.1, micrometre = 1e-3;
  if (!file.lacksUnit || (file.holdsIndices && !file.hasLengthsInPlane) ||
      grid.spacing[0] > coarsestMicroscopy)
    return;
  const AffineMap toIndex = file.holdsIndices ? file.toIndexOf(indexToWorld(grid)) : worldToIndex(grid);
  const auto countNear = [&](double unit) {
    return std::ranges::count_if(file.points, [&](const Vector& point) {
      const Eigen::Array2d size = toVector(grid.size).head<2>();
      return ((toIndex(unit * point).head<2>().array() - size / 2).abs() <= size).all();
    });
  };
  if (2 * countNear(1) >= countNear(micrometre)) return;
  const std::string text = fmt::format(
      R"({} states no unit. In mm its points lie far outside the image, and in µm they do not. Put the unit in the )"
      R"x(titles, as in "X (µm)" or "X (px)".)x",
      path.string());
  const std::optional<Titles>& titles = std::get<Table>(file.form).titles;
  // Fiji's numbers are in the image's unit, and those of other tables are in mm.
  if (titles && titles->isFijis) throw Error("{}", text);
  log.warning(text);
}

}  // namespace warpix
