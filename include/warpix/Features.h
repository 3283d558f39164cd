#pragma once

#include <filesystem>
#include <vector>

#include "warpix/DeviceImage.h"
#include "warpix/DeviceMatrix.h"
#include "warpix/Distance.h"

// Descriptors, and their comparison. All arguments of a call are on one Device, where the results stay.
// Matrices are 2-D and of floats. Images have one channel and 1 to 3 axes.
namespace warpix {

// Element (i, j) compares row i of `first` with row j of `second`.
DeviceMatrix pairwiseDistances(const DeviceMatrix& first, const DeviceMatrix& second,
                               Distance distance = Distance::Euclidean,
                               MatrixLayout layout = MatrixLayout::Packed);

// One column each. The first of equals wins, and NaN never does: a row without a number gets NaN and -1.
struct RowExtremes {
  DeviceMatrix values;
  DeviceMatrix indices;  // int32_t
};

RowExtremes rowMinima(const DeviceMatrix& matrix);
RowExtremes rowMaxima(const DeviceMatrix& matrix);

// The row minima of pairwiseDistances(), or the maxima of a similarity, without storing that matrix.
RowExtremes nearestNeighbours(const DeviceMatrix& queries, const DeviceMatrix& candidates,
                              Distance distance = Distance::Euclidean);

// A value for each axis, x first, or one for all axes.
using Lengths = std::vector<int64_t>;

// Pseudo-random filters with a sum of 0 and a norm of about 1. `size` has a length for each axis.
DeviceImage defaultFilters(const Device& device, const Lengths& size = {3, 3}, int count = 256);

struct StrongestFilters {
  DeviceImage assignments;  // int32_t: the first filter with the largest magnitude, or -1 if all give NaN
  DeviceImage responses;    // float: that magnitude
};

// Correlates the image with each filter, replicating its edges. A further axis of `filters` counts them.
StrongestFilters applyFilterBank(const DeviceImage& image, const DeviceImage& filters);

// A descriptor at each point of a grid.
struct FeatureGrid {
  Geometry grid;          // the centres of the cells or blocks, in the image's space
  DeviceMatrix features;  // a row for each point, x fastest
};

// Sums each pixel's weight into the bin that its assignment names; other pixels are left out. The first cell
// begins at the pixel `start`, and only whole cells count.
FeatureGrid cellHistograms(const DeviceImage& assignments, const DeviceImage& weights, int bins,
                           const Lengths& cellSize = {8}, const Lengths& start = {0});

// A block begins at every cell where it fits. It joins its cells, x fastest, into v, and holds
// v / sqrt(|v|^2 + epsilon^2).
FeatureGrid normaliseBlocks(const FeatureGrid& cells, const Lengths& blockSize = {2}, float epsilon = 1e-3f);

struct LinearClassifier {
  Lengths window;        // in blocks
  DeviceMatrix weights;  // a row for each block of the window, x fastest
  float bias = 0;

  // From text: the weights row by row, then the bias if there is one. `window` has a length for each axis.
  static LinearClassifier read(const Device& device, const std::filesystem::path& path, const Lengths& window,
                               int64_t featuresPerBlock);
};

// Pixel i is the bias plus the dot product of the weights with the window whose first block is i. It lies at
// that window's centre.
DeviceImage scoreWindows(const FeatureGrid& blocks, const LinearClassifier& classifier);

}  // namespace warpix
