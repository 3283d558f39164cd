#pragma once

// Legacy VTK files. Only the coordinates are understood; cells, data and all else pass through untouched.

#include <filesystem>
#include <string>
#include <vector>

#include "Common/Image/Space.h"

namespace warpix {

// A file without its coordinates.
struct VtkFrame {
  enum class Encoding { Text, Float, Double };

  std::string before;
  std::string after;
  Encoding encoding = Encoding::Text;
  int coordinates = 3;  // ITK writes 2 for a 2-D mesh
  bool isRas = false;   // as its title says
};

struct VtkMesh {
  std::vector<Vector>
      points;  // in LPS, and with their z even under a 2-D transform, which leaves it as it is
  VtkFrame frame;
};

VtkMesh readVtkMesh(const std::filesystem::path& path, int dimension);
VtkFrame frameOfVertices(size_t count);
std::string vtkBytes(const std::vector<Vector>& points, const VtkFrame& frame);

}  // namespace warpix
