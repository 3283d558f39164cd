#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "Common/Image/Space.h"

namespace warpix {

struct VtkFrame;

// A surface or a contour in the fixed image.
struct Mesh {
  std::string name;  // for messages
  std::vector<Vector> points{};
  bool holdsIndices = false;                // of the fixed image, until it is loaded for a stage
  std::vector<std::array<int, 3>> cells{};  // triangles; in 2-D the first two are the ends of a line
  std::shared_ptr<const VtkFrame> frame{};  // the rest of its file
};

// A shape is its points' coordinates, one point after another. A normalised one has lost its centroid and
// its size, which follow at the end.
struct ShapeModel {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;
};

// What the keys of a metric of meshes name and ask for.
struct MeshKeys {
  std::string label;  // such as "Metric1"
  int number;
  std::vector<std::string> meshFiles{};
  bool needsCells = false;
  bool writesEachLevel = false, writesEachIteration = false;

  struct Model {
    std::string mean, covariance, eigenvectors, eigenvalues;  // empty if not named
    bool isNormalised;
  };
  std::optional<Model> model{};
};

// What those files hold.
struct MeshSet {
  std::vector<Mesh> meshes{};
  ShapeModel model{};
};

}  // namespace warpix
