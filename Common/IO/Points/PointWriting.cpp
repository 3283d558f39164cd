#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Formats.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Labels = std::vector<std::string>;  // in UTF-8: one for each point, or none

std::string endingOf(const fs::path& path) {
  return lowerCase(path.filename().string()).ends_with(".mrk.json") ? ".mrk.json"
                                                                    : lowerCase(path.extension().string());
}

Labels labelsOf(const PointFile& file) {
  Labels labels;
  if (const auto* markups = std::get_if<Markups>(&file.form)) labels = markups->labels;
  if (const auto* table = std::get_if<Table>(&file.form)) {
    for (const Cell& label : table->labels) labels.push_back(asUtf8(label.text()));
  }
  return std::ranges::all_of(labels, &std::string::empty) ? Labels() : labels;
}

void appendRow(std::string& text, const Vector& point, int dimension, char separator) {
  const Vector numbers = point.array() + 0.0;  // no "-0"
  fmt::format_to(std::back_inserter(text), "{}\n",
                 fmt::join(numbers.data(), numbers.data() + dimension, {&separator, 1}));
}

std::string listText(const std::vector<Vector>& points, int dimension) {
  std::string text = fmt::format("point\n{}\n", points.size());
  for (const Vector& point : points) appendRow(text, point, dimension, ' ');
  return text;
}

std::string newTableText(const std::vector<Vector>& points, int dimension, const Labels& labels,
                         char separator) {
  std::string text = labels.empty() ? "" : fmt::format("label{}", separator);
  text += fmt::format("{}\n", fmt::join(std::string_view("xyzt", dimension), {&separator, 1}));
  for (size_t at = 0; at < points.size(); ++at) {
    if (!labels.empty()) text += textCellOf(labels[at]) + separator;
    appendRow(text, points[at], dimension, separator);
  }
  return text;
}

// The separator with which the table itself is of the output's format. Nothing if only its points can be.
std::optional<char> separatorFor(const Table& table, const PointWriting& writing) {
  const std::string ending = endingOf(writing.output);
  if (ending == ".fcsv") return table.isFcsv ? std::optional(table.separator) : std::nullopt;
  if (ending == endingOf(writing.input)) return table.separator;
  if (table.isFcsv || !table.titles) return std::nullopt;
  if (ending == ".tsv") return '\t';
  if (ending != ".csv") return std::nullopt;
  if (table.separator == ',' || table.separator == ';') return table.separator;
  return table.decimalMark == ',' ? ';' : ',';
}

std::string tableBytes(const PointFile& file, std::vector<Vector> points, char separator,
                       const PointWriting& writing, Log& log) {
  const auto& table = std::get<Table>(file.form);
  // elastix would round a list of indices.
  const bool keepsIndices = file.holdsIndices && writing.indexToWorld && !table.isList;
  if (keepsIndices) {
    const AffineMap fromTable = writing.indexToWorld->after(file.toIndexOf(*writing.indexToWorld));
    std::ranges::transform(points, points.begin(), fromTable.inverse());
  } else if (file.holdsIndices && !table.isList) {
    log.warning(
        "The columns of voxels become world coordinates in {}, and are retitled, since the grid of the "
        "image that the points go to is unknown.",
        writing.output.string());
  }
  return bytesOf(tableText(table, points, file.dimension, file.holdsIndices && !keepsIndices, separator),
                 table.saved->encoding);
}

std::string bytesFor(const PointFile& file, std::vector<Vector> points, const PointWriting& writing,
                     Log& log) {
  const std::string ending = endingOf(writing.output);
  if (const auto* table = std::get_if<Table>(&file.form)) {
    if (const std::optional<char> separator = separatorFor(*table, writing))
      return tableBytes(file, std::move(points), *separator, writing, log);
  }
  if (const auto* markups = std::get_if<Markups>(&file.form); markups != nullptr && ending.ends_with(".json"))
    return markupsText(*markups, points);
  const Labels labels = labelsOf(file);
  if (ending == ".mrk.json") return newMarkupsText(points, labels);
  if (ending == ".fcsv") return fcsvText(points, labels);
  if (ending == ".csv" || ending == ".tsv")
    return newTableText(points, file.dimension, labels, ending == ".csv" ? ',' : '\t');
  if (!labels.empty())
    log.warning("{} has no place for the points' labels. A .csv file keeps them.", writing.output.string());
  if (ending == ".vtk")
    return vtkBytes(points, file.isMesh() ? std::get<VtkFrame>(file.form) : frameOfVertices(points.size()));
  if (ending != ".txt" && ending != endingOf(writing.input)) {
    log.warning("The ending of {} names no format of points, so it gets elastix's list, as a .txt file does.",
                writing.output.string());
  }
  return listText(points, file.dimension);
}

}  // namespace

void checkPointEnding(const PointWriting& writing, int dimension) {
  const std::string ending = endingOf(writing.output);
  if (isAmong(ending, " .vtk .fcsv .mrk.json ")) {
    if (dimension <= 3) return;
    throw Error("{} cannot hold {}-D points. Give it the ending .txt or .csv.", writing.output.string(),
                dimension);
  }
  constexpr auto others =
      " .json .geojson .xml .mps .xlsx .xls .ods .parquet .npy .npz .mat .gz .zip .roi .tfm .h5 "
      ".stl .ply .obj .off .gii .vtp .vtu .swc .tag ";
  if (ending != endingOf(writing.input) &&
      (kindOf(writing.output).format != nullptr || isAmong(ending, others))) {
    throw Error(
        "The ending of {} names no format that points are written in. Use .csv, .tsv, .txt, .fcsv, .mrk.json "
        "or .vtk.",
        writing.output.string());
  }
}

void writePointFile(const PointFile& file, std::vector<Vector> points, const PointWriting& writing,
                    Log& log) {
  writeTextFile(writing.output, bytesFor(file, std::move(points), writing, log));
}

}  // namespace warpix
