#include "Components/Series/Poses.h"

#include <Eigen/Cholesky>

#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

// The small displacements from which all of a kind are made, about the origin.
std::vector<AffineMap> generatorsOf(LinearKind kind, int dimension) {
  std::vector<AffineMap> generators;
  Matrix scaling = Matrix::Zero();
  for (int a = 0; a < dimension; ++a) {
    generators.push_back({Matrix::Zero(), Vector::Unit(a)});
    scaling(a, a) = 1;
    for (int b = 0; b < dimension && kind != LinearKind::Translation; ++b) {
      const Matrix entry = Vector::Unit(a) * Vector::Unit(b).transpose();
      if (kind == LinearKind::Affine) generators.push_back({entry});
      if (kind != LinearKind::Affine && b < a) generators.push_back({entry - entry.transpose()});
    }
  }
  if (kind == LinearKind::Similarity) generators.push_back({scaling});
  return generators;
}

}  // namespace

AffineMap poseOfKind(const AffineMap& pose, LinearKind kind, const Vector& centre, int dimension) {
  Matrix linear = kind == LinearKind::Translation ? Matrix::Identity() : pose.linear;
  if (kind == LinearKind::Euler) linear = nearestRotation(linear, dimension);
  if (kind == LinearKind::Similarity) linear = nearestSimilarity(linear, dimension);
  return {linear, pose(centre) - linear * centre};
}

AffineMap meanPoseOf(std::span<const AffineMap> poses, LinearKind kind, const Vector& centre, int dimension) {
  // A plain mean of turned matrices would shrink.
  Matrix turns = Matrix::Zero(), stretches = Matrix::Zero();
  Vector places = Vector::Zero();
  for (const AffineMap& pose : poses) {
    const Matrix turn = nearestRotation(pose.linear, dimension);
    turns += turn;
    stretches += turn.transpose() * pose.linear;
    places += pose(centre);
  }
  const auto count = static_cast<double>(poses.size());
  const Matrix linear = nearestRotation(turns / count, dimension) * stretches / count;
  return poseOfKind({linear, places / count - linear * centre}, kind, centre, dimension);
}

AffineMap solveForKind(const PatchEquations& equations, LinearKind kind, const Geometry& grid,
                       double radius) {
  using Unknowns = Eigen::Matrix<double, 12, 12>;
  const std::vector<AffineMap> generators = generatorsOf(kind, grid.dimension);
  const Matrix toWorld = indexToWorld(grid).linear, toIndex = inverseOf(toWorld);
  Unknowns basis = Unknowns::Zero();
  for (int i = 0; i < std::ssize(generators); ++i) {
    const Matrix ofLever = toIndex * generators[i].linear * toWorld * radius;
    basis.col(i) << ofLever.topLeftCorner<3, 3>().reshaped(), (toIndex * generators[i].offset).head<3>();
  }
  // What the images cannot tell, such as a shift along stripes or out of a single slice, stays as it is.
  const double damping = 1e-5 * equations.matrix.diagonal().maxCoeff();
  Unknowns matrix = basis.transpose() * (equations.matrix + damping * Unknowns::Identity()) * basis;
  matrix.diagonal().array() += 1e-30;
  const Eigen::Vector<double, 12> amounts = matrix.ldlt().solve(basis.transpose() * equations.force);
  AffineMap displacement{Matrix::Zero()};
  for (int i = 0; i < std::ssize(generators); ++i) {
    displacement.linear += amounts[i] * generators[i].linear;
    displacement.offset += amounts[i] * generators[i].offset;
  }
  return displacement.after(AffineMap::shift(-centreOf(grid)));
}

}  // namespace warpix
