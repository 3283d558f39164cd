// Point lists, VTK meshes, classifier weights, the program cache's files, and the values of the WARPIX_*
// variables.

#include "Common/Base/MemoryLimits.h"
#include "Common/Compute/DeviceControls.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/TextFile.h"
#include "Common/IO/WeightFile.h"
#include "OpenCL/ProgramCache.h"
#include "Testing/Fuzz/Harness.h"

namespace warpix::fuzz {
namespace {

constexpr std::string_view cacheKey = "key", cachedProgram = "binary";

const opencl::ProgramCache& cache() {
  static const opencl::ProgramCache cache("cache");
  return cache;
}

std::filesystem::path cacheFile() {
  static const std::filesystem::path path = [] {
    std::filesystem::remove_all(cache().folder());
    cache().store(cacheKey, cachedProgram);
    return std::filesystem::directory_iterator(cache().folder())->path();
  }();
  return path;
}

void tryPoints(std::string_view bytes, int dimension) {
  Log silent;
  mayRefuse([&] {
    const PointFile file = parsePointText({std::string(bytes)}, {"points.txt", dimension}, silent);
    for (const Vector& point : file.points)
      require(point.allFinite() || point.head(dimension).array().isNaN().all(), "A point is whole or absent");
    if (const auto* table = std::get_if<Table>(&file.form))
      tableText(*table, file.points, dimension, true, '\t');
  });
}

void tryMesh(const std::filesystem::path& path, int dimension) {
  mayRefuse([&] {
    const VtkMesh mesh = readVtkMesh(path, dimension);
    vtkBytes(mesh.points, mesh.frame);
  });
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string mesh = "# vtk DataFile Version 3.0\ntitle\n";
  return {"point\n2\n1.5 -2 3\n4 5e1 nan\n",
          "index 2 1 2 3 4",
          "2\r\n1\t2 // first\r\n3 4 second\r\n5 6\n",
          "Title\n\n\"label\",X (mm),Y (mm),z\n\"a, b\",1,\u22122,3\n,,,\n",
          "# i j k\n1;2;3\n#N/A\n",
          "# CoordinateSystem = RAS\n# columns = id,x,y,z,ow\nF_1,1.5,2,3,0\n",
          mesh + "ASCII\nDATASET POLYDATA\nPOINTS 2 float\n1 2 3 4 5 6\nLINES 1 3\n2 0 1\n",
          mesh + "BINARY\nDATASET POLYDATA\nPOINTS 1 float\nAAAABBBBCCCC\nVERTICES 1 2\n",
          "# weights\n-0.25 1e-3\n2\n",
          "1.5G",
          "opencl-cpu:1",
          readBytes(cacheFile())};
}

void tryInput(std::string_view bytes) {
  for (const int dimension : {2, 3, 4}) tryPoints(bytes, dimension);
  // The cache's file stands in for the others, which saves writing them.
  const std::filesystem::path path = saved(cacheFile(), bytes);
  require(cache().load(cacheKey).value_or(std::string(cachedProgram)) == cachedProgram, "Damage is noticed");
  for (const int dimension : {2, 3}) tryMesh(path, dimension);
  mayRefuse([&] { readWeightFile(path); });
  parseMemorySize(bytes);
  const DeviceControls controls({.device = std::string(bytes)});
}

}  // namespace warpix::fuzz
