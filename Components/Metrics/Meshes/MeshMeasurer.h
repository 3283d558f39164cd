#pragma once

#include "Components/Metrics/Meshes/MeshSet.h"
#include "Components/Metrics/Meshes/Meshes.cl.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SetMeasurer.h"

namespace warpix {

// What the penalties on meshes share: their vertices, which become the samples of a measured term.
class MeshMeasurer : public SetMeasurer {
 public:
  int count() const { return count_; }

  static opencl::ProgramSource program(const LevelSetup& setup);

 protected:
  explicit MeshMeasurer(const TermInputs& inputs);

  // The mesh's points where the transform has them at parameters of zero.
  static std::vector<Vector> startsOf(const Mesh& mesh, const TermInputs& inputs);
  // `positions` are those starts, from any origin that keeps them small.
  void addVertices(const Mesh& mesh, const std::vector<Vector>& positions, const TermInputs& inputs);
  // Fills `vertices_` at the present parameters.
  void moveVertices();

  // By halves, which keeps the rounding small.
  static math::float4 sumOver(int first, int end, const auto& valueAt) {
    constexpr int shortRun = 64;
    const int middle = first + (end - first) / 2;
    if (end - first > shortRun) return sumOver(first, middle, valueAt) + sumOver(middle, end, valueAt);
    math::float4 sum{};
    for (int i = first; i < end; ++i) sum += valueAt(i);
    return sum;
  }
  math::float4 centroidOf(int first, int end) const;  // natively

  Backend& backend_;
  LevelSetup setup_;
  Buffer vertices_, samples_;

 private:
  TermBuffers buffers_;
  std::vector<math::MeshVertex> added_;
  int count_ = 0;
  Buffer starts_, geometry_;
  kernels::MoveVertices move_;
};

struct ShapeKeys {
  double shrinkage;
  // Of a vertex's coordinates, of the centroid's and of the size. -1 takes the covariance's own.
  std::array<double, 5> variances;
  double cutOff, sharpness;
};

std::shared_ptr<MeshMeasurer> makeVolumeMeasurer(const MeshSet& set, const TermInputs& inputs);
// Throws Error, without the file's name, if the covariance is none.
std::shared_ptr<MeshMeasurer> makeShapeMeasurer(const MeshSet& set, const ShapeKeys& keys,
                                                const TermInputs& inputs);

}  // namespace warpix
