#pragma once

#include <Eigen/Core>
#include <deque>

namespace warpix {

// The same bits at any thread count.
double dotProduct(const Eigen::VectorXf& a, const Eigen::VectorXf& b);

// The limited-memory BFGS estimate (Nocedal 1980), from the last steps and how they changed the gradient.
class InverseHessian {
 public:
  explicit InverseHessian(int memory) : memory_(memory) {}

  // False if the cost did not curve upwards along the step, which leaves no usable estimate.
  bool learn(Eigen::VectorXf step, Eigen::VectorXf gradientChange);

  // Minus the estimate times the gradient. Before anything is learnt, it has length 1.
  Eigen::VectorXf searchDirection(const Eigen::VectorXf& gradient) const;

 private:
  struct Pair {
    Eigen::VectorXf step, change;
    double curvature;  // their dot product
  };

  int memory_;
  std::deque<Pair> pairs_;  // the newest first
  double scale_ = 1;        // of the identity that the estimate starts from
};

}  // namespace warpix
