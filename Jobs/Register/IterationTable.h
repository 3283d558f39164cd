#pragma once

#include <span>
#include <string>

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// The text of an IterationInfo file, with elastix's columns.
class IterationTable {
 public:
  IterationTable(const LevelPlan& level, RegistrationKind kind);

  // Iterations run in batches, so each is given the batch's mean time.
  void add(std::span<const IterationRow> rows, double seconds);

  const std::string& text() const { return text_; }

 private:
  struct Column {
    std::string name;
    std::function<std::optional<double>(const IterationRow&)> valueOf;  // empty for a time or a cell
    int decimals = 6;
    std::optional<size_t> cell{};
  };

  void addOptimizerColumns(const Optimizer& optimizer);
  void addTermColumns(const LevelPlan& level, RegistrationKind kind);

  std::vector<Column> columns_;
  std::string text_;
};

}  // namespace warpix
