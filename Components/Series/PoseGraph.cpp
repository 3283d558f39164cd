#include "Components/Series/PoseGraph.h"

#include <Eigen/SparseCholesky>

namespace warpix {

void balancePoses(std::span<AffineMap> poses, std::span<const Bond> bonds, int64_t anchor, LinearKind kind,
                  const Geometry& grid) {
  // Small changes add up, entry by entry. So all entries share the graph's Laplacian.
  constexpr int entries = spaceAxes * (spaceAxes + 1);
  const auto count = std::ssize(poses);
  if (count < 2) return;
  const auto weightOf = [](const Bond& bond) { return (bond.strength + 0.01) / (1.05 - bond.strength); };
  std::vector<Eigen::Triplet<double, int64_t>> terms;
  std::vector<bool> isFree(count);
  for (const Bond& bond : bonds) {
    for (const auto& [own, other] : {std::pair{bond.from, bond.to}, {bond.to, bond.from}}) {
      if (own == anchor) continue;
      isFree[own] = true;
      terms.emplace_back(own, own, weightOf(bond));
      if (other != anchor) terms.emplace_back(own, other, -weightOf(bond));
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    if (!isFree[i]) terms.emplace_back(i, i, 1);
  }
  Eigen::SparseMatrix<double> laplacian(count, count);
  laplacian.setFromTriplets(terms.begin(), terms.end());
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver(laplacian);

  Eigen::MatrixXd misfits = Eigen::MatrixXd::Zero(count, entries);
  for (const Bond& bond : bonds) {
    const AffineMap loop = poses[bond.to].inverse().after(bond.map).after(poses[bond.from]);
    Eigen::RowVector<double, entries> misfit;
    misfit << (loop.linear - Matrix::Identity()).reshaped().transpose(), loop.offset.transpose();
    misfits.row(bond.to) += weightOf(bond) * misfit;
    misfits.row(bond.from) -= weightOf(bond) * misfit;
  }
  misfits.row(anchor).setZero();
  const Eigen::MatrixXd changes = solver.solve(misfits);
  for (int64_t i = 0; i < count; ++i) {
    const Eigen::Matrix<double, spaceAxes, spaceAxes + 1> change =
        changes.row(i).reshaped(spaceAxes, spaceAxes + 1);
    const AffineMap move{Matrix::Identity() + change.leftCols<spaceAxes>(), change.col(spaceAxes)};
    if (isFree[i]) poses[i] = poseOfKind(poses[i].after(move), kind, centreOf(grid), grid.dimension);
  }
}

}  // namespace warpix
