#pragma once

// The matrix products of the frames' correlations on the host. They set its time for a long series.

#include <cstdint>
#include <vector>

#include "Common/Base/Parallel.h"

namespace warpix {

// Two of the widest vectors. The work on a matrix is shared out in panels of this many columns.
constexpr int panelWidth = 32;

// Zeros at first. Its rows begin at cache lines and have room for whole panels, and an odd number of lines
// keeps them from evicting each other.
template <class T>
class PanelMatrix {
 public:
  PanelMatrix() = default;
  PanelMatrix(int64_t rows, int64_t columns)
      : stride_(roundUp(columns, panelWidth) + line), lines_(rows * stride_ / line) {}

  int64_t stride() const { return stride_; }
  T* row(int64_t number) { return reinterpret_cast<T*>(lines_.data()) + number * stride_; }
  const T* row(int64_t number) const { return reinterpret_cast<const T*>(lines_.data()) + number * stride_; }

 private:
  static constexpr int64_t line = 64 / sizeof(T);
  struct alignas(64) Line {
    T values[line];
  };

  int64_t stride_ = 0;
  std::vector<Line> lines_;
};

struct PanelProduct {
  const float* left;  // element (i, k) lies at i * leftRowStep + k * leftDepthStep
  int64_t leftRowStep, leftDepthStep;
  const float* right;  // a panel of `depth` rows
  int64_t rightStride;
  float* result;  // a panel of `rows` rows
  int64_t resultStride;
  int rows, depth;
};

// Adds left times right to the result. An element's bits do not depend on its place in the panel.
void addProduct(const PanelProduct& product);

// The sums of left(k, a) right(k, b) over `depth` rows, for a <= b < `size`. They are the same for any
// threads.
PanelMatrix<float> upperProducts(const PanelMatrix<float>& left, const PanelMatrix<float>& right, int depth,
                                 int size);

}  // namespace warpix
