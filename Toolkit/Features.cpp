#include "warpix/Features.h"

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/IO/WeightFile.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Features/Cells.h"
#include "Components/Features/Distances.h"
#include "Components/Features/FilterBank.h"
#include "Components/Filters/Conversion.h"
#include "Toolkit/Access.h"
#include "Toolkit/Lengths.h"

// Checks the arguments, for Components/Features. A `what` names one within a sentence.
namespace warpix {
namespace {

math::int4 toInt4(const Index& index, int dimension, int beyond = 1) {
  math::int4 lanes{beyond, beyond, beyond, 0};
  for (int axis = 0; axis < dimension; ++axis) lanes[axis] = static_cast<int>(index[axis]);
  return lanes;
}

math::int4 sizeOf(const Geometry& grid, int dimension, std::string_view what) {
  return toInt4(onEachAxis(lengthsOf(grid.size, dimension), dimension, 1, what), dimension);
}

// Without overflow.
int64_t countIn(const Index& size, int64_t each, std::string_view what) {
  double count = static_cast<double>(each);
  for (const int64_t length : size) count *= static_cast<double>(length);
  if (count > 1e12) throw Error("There would be {:.3g} numbers in {}. Choose smaller sizes.", count, what);
  return product(size) * each;
}

Rows rowsOf(const DeviceMatrix& matrix, std::string_view what) {
  if (matrix.type() != PixelType::Float32)
    throw Error("The elements of {} are {}. Make it a matrix of floats.", what, nameOf(matrix.type()));
  if (matrix.shape().slices != 1)
    throw Error("There are {} slices in {}. Make it a 2-D matrix.", matrix.shape().slices, what);
  return {bufferOf(matrix), matrix.shape().rows, matrix.shape().columns, matrix.pitch()};
}

Rows rowsOf(const FeatureGrid& features, std::string_view what) {
  Rows rows = rowsOf(features.features, what);
  if (rows.count != features.grid.voxelCount()) {
    throw Error("There are {} rows in {}, for a grid of {}. Give one row for each point.", rows.count, what,
                features.grid.sizeText());
  }
  return rows;
}

Rows rowsToOverwrite(const DeviceMatrix& matrix) {
  return {bufferToOverwrite(matrix), matrix.shape().rows, matrix.shape().columns, matrix.pitch()};
}

std::pair<Rows, Rows> comparableRows(const DeviceMatrix& first, const DeviceMatrix& second,
                                     Distance distance) {
  requireSameDevice(first.device(), second.device(), "The two matrices");
  if (distance < Distance::Euclidean || distance > Distance::Intersection)
    throw Error("There is no distance number {}. Use one of warpix::Distance.", static_cast<int>(distance));
  if (first.shape().columns != second.shape().columns) {
    throw Error(
        "Cannot compare rows of {} and of {} elements. Give both matrices the same number of columns.",
        first.shape().columns, second.shape().columns);
  }
  return {rowsOf(first, "the first matrix"), rowsOf(second, "the second matrix")};
}

RowExtremes newExtremes(const Device& device, int64_t rows, int64_t choices) {
  if (choices > INT32_MAX)
    throw Error("An index cannot tell {} choices apart. Search them in parts.", choices);
  return {DeviceMatrix(device, {rows, 1}), DeviceMatrix(device, {rows, 1}, PixelType::Int32)};
}

BestOfRows bestToOverwrite(const RowExtremes& extremes) {
  return {bufferToOverwrite(extremes.values), bufferToOverwrite(extremes.indices)};
}

RowExtremes rowExtremes(const DeviceMatrix& matrix, float sign) {
  const Rows rows = rowsOf(matrix, "the matrix");
  RowExtremes extremes = newExtremes(matrix.device(), rows.count, rows.length);
  findExtremes(backendOf(matrix.device()), rows, sign, bestToOverwrite(extremes));
  return extremes;
}

// The pixels as floats or ints.
Buffer pixelsAs(PixelType type, const DeviceImage& image, std::string_view what) {
  const ImageInfo& info = image.info();
  if (info.channels != 1)
    throw Error("There are {} channels in {}. Give one channel, such as the luminance.", info.channels, what);
  if (info.pixelType == type) return bufferToRead(image);
  Backend& backend = backendOf(image.device());
  if (type == PixelType::Float32 && isInteger(info.pixelType))
    return toFloatVolume(backend, {info.geometry, bufferToRead(image), info.pixelType}).pixels;
  return shareImage(backend, convertPixels(hostImageOf(image), type)).pixels;
}

struct BoxKind {
  const char* name;
  const char* unit;
  bool overlaps;
};

// Boxes in a grid, and the grid of their centres.
struct PlacedBoxes {
  math::Boxes boxes;
  Geometry centres;
};

PlacedBoxes placeBoxes(const Geometry& grid, const BoxKind& kind, const Lengths& lengths,
                       const Lengths& offset = {0}) {
  const int dimension = grid.dimension;
  const math::int4 whole = sizeOf(grid, dimension, fmt::format("the grid of {}", kind.unit));
  const Index size = onEachAxis(lengths, dimension, 1, fmt::format("the {} size", kind.name));
  const Index start = onEachAxis(offset, dimension, 0, "the start");
  const Index step = kind.overlaps ? Region{}.size : size;
  Geometry centres = grid;
  for (int axis = 0; axis < dimension; ++axis) {
    if (start[axis] + size[axis] > grid.size[axis]) {
      throw Error("A {0} of {1} {2}{3} does not fit in {4} {2}. Use a smaller {0} or a larger image.",
                  kind.name, textOf(lengthsOf(size, dimension)), kind.unit,
                  start == Index{} ? "" : " that starts at " + textOf(offset, ","), grid.sizeText());
    }
    centres.size[axis] = (grid.size[axis] - start[axis] - size[axis]) / step[axis] + 1;
    centres.spacing[axis] *= static_cast<double>(step[axis]);
    const double shift = grid.spacing[axis] * static_cast<double>(2 * start[axis] + size[axis] - 1) / 2;
    for (int row = 0; row < dimension; ++row) centres.origin[row] += grid.direction[row][axis] * shift;
  }
  return {{whole, toInt4(start, dimension, 0), toInt4(size, dimension), toInt4(step, dimension),
           toInt4(centres.size, dimension)},
          centres};
}

}  // namespace

DeviceMatrix pairwiseDistances(const DeviceMatrix& first, const DeviceMatrix& second, Distance distance,
                               MatrixLayout layout) {
  const auto [a, b] = comparableRows(first, second, distance);
  DeviceMatrix result(first.device(), {a.count, b.count}, PixelType::Float32, layout);
  computeDistances(backendOf(first.device()), a, 0, b, distance, rowsToOverwrite(result));
  return result;
}

RowExtremes rowMinima(const DeviceMatrix& matrix) { return rowExtremes(matrix, 1); }
RowExtremes rowMaxima(const DeviceMatrix& matrix) { return rowExtremes(matrix, -1); }

RowExtremes nearestNeighbours(const DeviceMatrix& queries, const DeviceMatrix& candidates,
                              Distance distance) {
  const auto [a, b] = comparableRows(queries, candidates, distance);
  RowExtremes nearest = newExtremes(queries.device(), a.count, b.count);
  findNearest(backendOf(queries.device()), a, b, distance, bestToOverwrite(nearest));
  return nearest;
}

DeviceImage defaultFilters(const Device& device, const Lengths& size, int count) {
  const Index lengths = onEachAxis(size, static_cast<int>(size.size()), 1, "the filter size");
  if (count < 1) throw Error("Cannot make {} filters. Ask for at least one.", count);
  const std::vector<float> weights = randomFilters(countIn(lengths, count, "the filters") / count, count);
  Lengths stacked = size;
  stacked.push_back(count);
  DeviceImage filters(device, stacked);
  std::ranges::copy(weights, filters.writableValues<float>().begin());
  return filters;
}

StrongestFilters applyFilterBank(const DeviceImage& image, const DeviceImage& filters) {
  requireSameDevice(image.device(), filters.device(), "The image and the filters");
  const Geometry &grid = image.geometry(), &stack = filters.geometry();
  const int dimension = grid.dimension;
  const math::int4 size = sizeOf(grid, dimension, "the image");
  // Files drop a last axis of length 1, so a single filter may lack it.
  if (stack.dimension < dimension || stack.dimension > dimension + 1 || stack.size[dimension] > longestAxis) {
    throw Error(
        "Filters of {} do not suit a {}-D image. Stack them along axis {}, the one after the image's.",
        stack.sizeText(), dimension, dimension + 1);
  }
  const FilterBank bank{pixelsAs(PixelType::Float32, filters, "the filters"),
                        sizeOf(stack, dimension, "the filter size"), static_cast<int>(stack.size[dimension])};
  const BestOfRows strongest = findStrongestFilters(
      backendOf(image.device()), pixelsAs(PixelType::Float32, image, "the image"), size, bank);
  return {imageOver(image.device(), {grid, PixelType::Int32}, strongest.indices),
          imageOver(image.device(), {grid}, strongest.values)};
}

FeatureGrid cellHistograms(const DeviceImage& assignments, const DeviceImage& weights, int bins,
                           const Lengths& cellSize, const Lengths& start) {
  const Device& device = assignments.device();
  requireSameDevice(device, weights.device(), "The assignments and the weights");
  if (assignments.geometry().size != weights.geometry().size) {
    throw Error("The assignments have {} pixels and the weights {}. Give both the same size.",
                assignments.geometry().sizeText(), weights.geometry().sizeText());
  }
  if (!isInteger(assignments.info().pixelType)) {
    throw Error("The assignments are {}. Give bin numbers in an integer type, at best int32_t.",
                nameOf(assignments.info().pixelType));
  }
  if (bins < 1) throw Error("A histogram cannot have {} bins. Ask for at least one.", bins);
  const auto [cells, centres] =
      placeBoxes(assignments.geometry(), {"cell", "pixels", false}, cellSize, start);
  FeatureGrid histograms{centres, DeviceMatrix(device, {centres.voxelCount(), bins})};
  computeHistograms(backendOf(device), pixelsAs(PixelType::Int32, assignments, "the assignments"),
                    pixelsAs(PixelType::Float32, weights, "the weights"), cells,
                    rowsToOverwrite(histograms.features));
  return histograms;
}

FeatureGrid normaliseBlocks(const FeatureGrid& cells, const Lengths& blockSize, float epsilon) {
  if (!(epsilon >= 0 && std::isfinite(epsilon)))
    throw Error("Cannot normalise with an epsilon of {}. Give 0 or a small positive number.", epsilon);
  const auto [boxes, centres] = placeBoxes(cells.grid, {"block", "cells", true}, blockSize);
  const Rows rows = rowsOf(cells, "the matrix of cells");
  const Device& device = cells.features.device();
  FeatureGrid blocks{centres,
                     DeviceMatrix(device, {centres.voxelCount(), math::volumeOf(boxes.size) * rows.length})};
  computeBlocks(backendOf(device), rows, boxes, epsilon, bufferToOverwrite(blocks.features));
  return blocks;
}

LinearClassifier LinearClassifier::read(const Device& device, const std::filesystem::path& path,
                                        const Lengths& window, int64_t featuresPerBlock) {
  const Index size = onEachAxis(window, static_cast<int>(window.size()), 1, "the window size");
  if (featuresPerBlock < 1)
    throw Error("A block cannot have {} features. Give at least one.", featuresPerBlock);
  const int64_t count = countIn(size, featuresPerBlock, "the weights");
  std::vector<float> numbers = readWeightFile(path);
  if (std::ssize(numbers) != count && std::ssize(numbers) != count + 1) {
    throw Error(
        "{} has {} numbers. A window of {} blocks with {} features each needs {}, and one more for a bias. "
        "Use the sizes that the weights were made for.",
        path.string(), numbers.size(), textOf(window), featuresPerBlock, count);
  }
  numbers.resize(count + 1);
  LinearClassifier classifier{window, DeviceMatrix(device, {product(size), featuresPerBlock}),
                              numbers.back()};
  numbers.pop_back();
  classifier.weights.write(numbers);
  return classifier;
}

DeviceImage scoreWindows(const FeatureGrid& blocks, const LinearClassifier& classifier) {
  const Device& device = blocks.features.device();
  requireSameDevice(device, classifier.weights.device(), "The blocks and the weights");
  const auto [windows, centres] = placeBoxes(blocks.grid, {"window", "blocks", true}, classifier.window);
  const Rows rows = rowsOf(blocks, "the matrix of blocks"),
             weights = rowsOf(classifier.weights, "the matrix of weights");
  if (weights.count != math::volumeOf(windows.size) || weights.length != rows.length) {
    throw Error("The weights have {} rows of {}. A window of {} blocks needs {} rows of {}.", weights.count,
                weights.length, textOf(classifier.window), math::volumeOf(windows.size), rows.length);
  }
  return imageOver(device, {centres},
                   computeScores(backendOf(device), rows, windows, weights, classifier.bias));
}

}  // namespace warpix
