#include "Jobs/Register/IterationTable.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace warpix {
namespace {

using TableRow = IterationRow;

void appendFixed(std::string& text, double value, int decimals) {
  std::array<char, 128> digits;  // the values are floats, below 1e39, or their weighted sums
  text.append(digits.data(),
              std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr);
}

}  // namespace

IterationTable::IterationTable(const LevelPlan& level, RegistrationKind kind) {
  columns_ = {{"2:Metric", [](const TableRow& row) { return row.value(); }}, {"Time[ms]", {}}};
  addOptimizerColumns(level.optimizer);
  addTermColumns(level, kind);
  std::ranges::sort(columns_, {}, &Column::name);

  text_ = "1:ItNr";
  for (const Column& column : columns_) text_ += "\t" + column.name;
  text_ += '\n';
}

void IterationTable::addOptimizerColumns(const Optimizer& optimizer) {
  for (size_t i = 0; i < optimizer.columns.size(); ++i)
    columns_.push_back({.name = optimizer.columns[i], .valueOf = {}, .cell = i});
  if (!optimizer.columns.empty()) return;
  const bool showsTime = optimizer.hasAdaptiveTime;
  columns_.push_back(
      {showsTime ? "3b:StepSize" : "3:StepSize", [](const TableRow& row) { return row.state.gain; }});
  columns_.push_back({"4:||Gradient||", [](const TableRow& row) { return row.gradientNorm; }});
  if (showsTime) columns_.push_back({"3a:Time", [](const TableRow& row) { return row.state.time; }});
}

void IterationTable::addTermColumns(const LevelPlan& level, RegistrationKind kind) {
  for (size_t i = 0; i < level.terms.size(); ++i) {
    if (kind == RegistrationKind::MultiMetric) {
      columns_.push_back(
          {fmt::format("2:Metric{}", i), [i](const TableRow& row) { return row.terms[i].result.value; }});
      columns_.push_back({fmt::format("4:||Gradient{}||", i),
                          [i](const TableRow& row) { return row.terms[i].gradientNorm; }});
      columns_.push_back(
          {fmt::format("Time{}[ms]", i), [](const TableRow& /*row*/) { return std::nullopt; }});
    }
    const std::vector<std::string>& details = level.terms[i].metric.detailColumns;
    for (size_t n = 0; n < details.size(); ++n)
      columns_.push_back(
          {details[n], [i, n](const TableRow& row) { return row.terms[i].result.details[n]; }, 10});
    if (!level.terms[i].exactSampler) continue;
    columns_.push_back(
        {fmt::format("ExactMetric{}", i), [i, interval = level.terms[i].exactInterval](const TableRow& row) {
           return row.state.iteration % interval == 0 ? std::optional(row.terms[i].exact.value)
                                                      : std::nullopt;
         }});
  }
  const auto isExact = [](const TermPlan& term) { return term.exactSampler.has_value(); };
  if (kind != RegistrationKind::MultiMetric || std::ranges::none_of(level.terms, isExact)) return;
  columns_.push_back({"ExactMetric", [&terms = level.terms](const TableRow& row) -> std::optional<double> {
                        double sum = 0;
                        for (size_t i = 0; i < terms.size(); ++i) {
                          if (row.state.iteration % terms[i].exactInterval != 0) return std::nullopt;
                          sum += row.terms[i].weight * row.terms[i].exact.value;
                        }
                        return sum;
                      }});
}

void IterationTable::add(std::span<const IterationRow> rows, double seconds) {
  for (const TableRow& row : rows) {
    text_ += std::to_string(row.state.iteration);
    for (const Column& column : columns_) {
      text_ += '\t';
      if (column.cell) {
        text_ += row.cells[*column.cell];
      } else if (!column.valueOf) {
        appendFixed(text_, 1000 * seconds / static_cast<double>(rows.size()), 3);
      } else if (const std::optional<double> value = column.valueOf(row)) {
        appendFixed(text_, *value, column.decimals);
      } else {
        text_ += "NaN";  // not measured
      }
    }
    text_ += '\n';
  }
}

}  // namespace warpix
