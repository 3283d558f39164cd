#pragma once

#include <string>

#include "Components/Optimizers/CostFunction.h"

namespace warpix {

// An optimizer at work on one level. It leaves its parameters with the cost function's stepper.
class Descent {
 public:
  struct Progress {
    std::vector<IterationRow> rows{};
    int iterations = 0;
    double value = 0;          // of the cost, where it was last evaluated
    std::string stop{};        // why the level ends here, if it does
    bool isPremature = false;  // the stop deserves a warning
  };

  virtual ~Descent() = default;

  // Does at most `count` iterations, and at least one unless it stops. Throws UnusableMetric.
  virtual Progress advance(int count) = 0;
};

// Steps by a gain, and never stops by itself.
class GainDescent final : public Descent {
 public:
  GainDescent(CostFunction& cost, CostFunction::Schedule schedule)
      : cost_(cost), schedule_(std::move(schedule)) {}

  Progress advance(int count) override {
    Progress progress{cost_.iterate(schedule_, count)};
    progress.iterations = static_cast<int>(progress.rows.size());
    progress.value = progress.rows.back().value();
    return progress;
  }

 private:
  CostFunction& cost_;
  CostFunction::Schedule schedule_;
};

}  // namespace warpix
