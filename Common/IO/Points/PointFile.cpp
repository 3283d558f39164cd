#include "Common/IO/Points/PointFile.h"

#include <fmt/format.h>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::string textOf(const std::vector<Vector>& points, int dimension, bool isCsv) {
  std::string text = isCsv ? fmt::format("{}\n", fmt::join(std::string_view("xyzt", dimension), ","))
                           : fmt::format("point\n{}\n", points.size());
  for (const Vector& point : points) {
    fmt::format_to(std::back_inserter(text), "{}\n",
                   fmt::join(point.data(), point.data() + dimension, isCsv ? "," : " "));
  }
  return text;
}

}  // namespace

bool isVtkName(const fs::path& path) { return lowerCase(path.extension().string()) == ".vtk"; }

PointFile readPointFile(const fs::path& path, int dimension, Log& log) {
  if (!isVtkName(path)) return parsePointText(readTextFile(path), path.string(), dimension, log);
  VtkMesh mesh = readVtkMesh(path, dimension);
  return {std::move(mesh.points), false, std::move(mesh.frame)};
}

void writePointFile(const std::vector<Vector>& points, int dimension, const std::optional<VtkFrame>& mesh,
                    const fs::path& path) {
  if (!isVtkName(path))
    return writeTextFile(path, textOf(points, dimension, lowerCase(path.extension().string()) == ".csv"));
  if (dimension > 3)
    throw Error("VTK cannot hold {}-D points. Give {} the ending .txt.", dimension, path.string());
  writeTextFile(path, vtkBytes(points, mesh ? *mesh : frameOfVertices(points.size())));
}

}  // namespace warpix
