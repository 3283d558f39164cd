#pragma once

#include "Components/Inverses/Folds.h"

namespace warpix {

struct Preimages {
  std::vector<Vector> points{};  // the best first
  bool folds = false;
  Vector estimate = Vector::Zero();  // of use when there are no points
};

// Inverts a part of a chain that is no composition of simpler ones.
class InverseStage {
 public:
  InverseStage(const TransformChain& chain, int dimension);

  Vector map(const Vector& point) const { return chain_.map(point); }
  Bounds imageOf(const Bounds& box) const;
  std::vector<Bounds> foldedTargets() const;

  // Those within all grids, and the few that remain to be tried if none of those serves.
  Preimages preimagesOf(const Vector& target, const std::optional<Vector>& guess) const;
  Preimages preimagesBeyondBorders(const Vector& target, const Vector& estimate) const;

 private:
  using LeftOut = SmoothChain::LeftOut;

  double toleranceAt(const Vector& target) const;
  std::optional<Vector> newton(const Vector& target, Vector point, LeftOut leftOut) const;
  std::optional<Vector> persistentNewton(const Vector& target, Vector point, LeftOut leftOut) const;
  void addIfSolution(const Vector& target, const Vector& point, Preimages& found) const;
  void addSolutionsNear(const Vector& target, const Vector& point, Preimages& found) const;

  bool isInsideOutAt(const Vector& point) const;

  TransformChain chain_;
  int dimension_;
  SmoothChain smooth_;
  AffineMap linearInverse_;
  Folds folds_;
  double finestSpacing_;
};

}  // namespace warpix
