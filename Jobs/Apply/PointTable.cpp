#include "Jobs/Apply/PointTable.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Registrations/ApplyTransform.h"

namespace warpix {
namespace {

constexpr int64_t pointsPerTask = 256;

void appendField(std::string& text, std::string_view name, const Vector& values, int dimension,
                 int decimals) {
  fmt::format_to(std::back_inserter(text), "\t; {} = [ ", name);
  for (int axis = 0; axis < dimension; ++axis) {
    fmt::format_to(std::back_inserter(text), "{:.{}f} ", values[axis], decimals);
  }
  text += ']';
}

}  // namespace

ResultGrid transformixGridOf(const FittedTransform& transform, const std::optional<ResultGrid>& moving) {
  if (const std::optional<ResultGrid> grid = transform.grid()) return *grid;
  if (moving) return *moving;
  throw Error(
      R"({} does not give the fixed image's grid. Add "-in IMAGE" to use that image's, or use "warpix )"
      R"(transform" or "warpix export" with "--like FIXED".)",
      transform.keys.source());
}

std::string pointTable(const FittedTransform& transform, PointFile file,
                       const std::optional<ResultGrid>& moving) {
  const int dimension = transform.dimension;
  // Without a grid, the index columns count world units.
  AffineMap fromIndex = transform.fixedIndexToWorld().value_or(AffineMap{});
  if (!transform.grid() && (moving || file.holdsIndices))
    fromIndex = indexToWorld(transformixGridOf(transform, moving).placed);
  std::vector<Vector>& inputs = file.points;
  if (file.holdsIndices) {
    const AffineMap toIndex = file.toIndexOf(fromIndex);
    for (Vector& input : inputs) input = fromIndex(nearestIndex(toIndex(input)));
  }
  const std::vector<Vector> outputs = mapPoints(transform.chain, dimension, inputs);
  const AffineMap toFixedIndex = fromIndex.inverse();
  const auto toMovingIndex = moving ? std::optional(worldToIndex(moving->placed)) : std::nullopt;
  std::vector<std::string> pages(ceilDiv(std::ssize(inputs), pointsPerTask));
  const auto appendRow = [&](std::string& text, int64_t number) {
    const Vector& input = inputs[number];
    const Vector& output = outputs[number];
    text += fmt::format("Point\t{}", number);
    appendField(text, "InputIndex", nearestIndex(toFixedIndex(input)), dimension, 0);
    appendField(text, "InputPoint", input, dimension, 6);
    appendField(text, "OutputIndexFixed", nearestIndex(toFixedIndex(output)), dimension, 0);
    appendField(text, "OutputPoint", output, dimension, 6);
    // elastix keeps this one in float.
    appendField(text, "Deformation", (output - input).cast<float>().cast<double>(), dimension, 6);
    if (toMovingIndex)
      appendField(text, "OutputIndexMoving", nearestIndex((*toMovingIndex)(output)), dimension, 0);
    text += '\n';
  };
  parallelFor(std::ssize(pages), 1, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin * pointsPerTask; number < std::min(end * pointsPerTask, std::ssize(inputs));
         ++number) {
      appendRow(pages[number / pointsPerTask], number);
    }
  });
  return fmt::format("{}", fmt::join(pages, ""));
}

void writeOutputPoints(const FittedTransform& transform, const std::filesystem::path& input,
                       const std::optional<ResultGrid>& moving, const std::filesystem::path& folder,
                       const std::vector<std::filesystem::path>& inputs, Log& log) {
  PointFile file = readPointFile(input, transform.dimension, transform.coordinates, log);
  const std::filesystem::path path = folder / (file.isMesh() ? "outputpoints.vtk" : "outputpoints.txt");
  checkOutputs(inputs, {path});
  if (file.isMesh()) {
    writePointFile(file, applyTransform(transform, file.points, log), {input, path}, log);
  } else {
    writeTextFile(path, pointTable(transform, std::move(file), moving));
  }
  log.info(fmt::format("Wrote {}", path.string()));
}

}  // namespace warpix
