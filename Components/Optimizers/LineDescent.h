#pragma once

// The optimizers that search along one line after another, with the gradient. Their vectors have an entry per
// lane of the parameters, and are scaled.

#include <Eigen/Core>

#include "Components/Optimizers/LineSearch.h"
#include "Components/Optimizers/Optimizer.h"

namespace warpix {

class SearchDirections {
 public:
  struct Lesson {
    const Eigen::VectorXf& direction;
    Eigen::VectorXf gradientChange;  // on equal samples
    LinePoint start, end;
  };

  virtual ~SearchDirections() = default;

  virtual Eigen::VectorXf directionAt(const Eigen::VectorXf& gradient) = 0;
  // `given` is the key StepLength.
  virtual double firstStep(double given) const { return given; }
  // After each search. Returns a reason to stop, or "".
  virtual const char* learn(const Lesson& line) = 0;
};

Optimizer lineOptimizer(const ComponentKeys& keys,
                        std::function<std::unique_ptr<SearchDirections>()> makeDirections);

}  // namespace warpix
