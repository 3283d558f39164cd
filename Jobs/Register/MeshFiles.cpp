#include "Jobs/Register/MeshFiles.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/Points/VtkCells.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

PointFile readInGrid(const fs::path& path, const Geometry& grid, Coordinates coordinates, Log& log) {
  PointFile file = readPointFile(path, grid.dimension, coordinates, log);
  if (coordinates == Coordinates::Stated) checkUnit(file, grid, path, log);
  if (file.holdsIndices) {
    const AffineMap toIndex = file.toIndexOf(indexToWorld(grid));
    for (Vector& point : file.points) point = file.isElastixList() ? nearestIndex(point) : toIndex(point);
  }
  return file;
}

VtkFrame frameOfContour(size_t count) {
  VtkFrame frame = frameOfVertices(count);
  frame.after = fmt::format("\nLINES {} {}\n", count, 3 * count);
  for (size_t point = 0; point < count; ++point)
    frame.after += fmt::format("2 {} {}\n", point, (point + 1) % count);
  return frame;
}

}  // namespace

PointSet readPointSet(const fs::path& path, const Geometry& grid, Coordinates coordinates, Log& log) {
  PointFile file = readInGrid(path, grid, coordinates, log);
  return {path, std::move(file.points), file.holdsIndices};
}

Mesh readMesh(const fs::path& path, bool needsCells, const Geometry& fixed, Coordinates coordinates,
              Log& log) {
  constexpr std::array others{".byu", ".fsa", ".fsb", ".gii", ".obj", ".off", ".ply", ".stl", ".vtp"};
  if (std::ranges::count(others, lowerCase(path.extension().string())) > 0)
    throw Error("{} is a mesh in a format that warpix does not read. Save it as legacy VTK.", path.string());
  PointFile file = readInGrid(path, fixed, coordinates, log);
  const size_t count = file.points.size();
  const auto frame = std::make_shared<VtkFrame>(file.isMesh() ? std::get<VtkFrame>(std::move(file.form))
                                                : fixed.dimension == 2 ? frameOfContour(count)
                                                                       : frameOfVertices(count));
  Mesh mesh{
      .name = path, .points = std::move(file.points), .holdsIndices = file.holdsIndices, .frame = frame};
  if (needsCells) mesh.cells = cellsOf(*frame, count, fixed.dimension, path);
  return mesh;
}

void writeMovedMesh(const Mesh& mesh, const TransformChain& chain, const fs::path& path) {
  std::vector<Vector> points = mesh.points;
  for (Vector& point : points) point = chain.map(point);
  writeTextFile(path, vtkBytes(points, mesh.frame ? *mesh.frame : frameOfVertices(points.size())));
}

std::vector<fs::path> filesOf(const MeshKeys& keys) {
  std::vector<fs::path> files(keys.meshFiles.begin(), keys.meshFiles.end());
  if (const auto& model = keys.model)
    files.insert(files.end(), {model->mean, model->covariance, model->eigenvectors, model->eigenvalues});
  std::erase(files, "");
  return files;
}

}  // namespace warpix
