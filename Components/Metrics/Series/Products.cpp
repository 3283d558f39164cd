#include "Components/Metrics/Series/Products.h"

#include <algorithm>

#include "Common/Base/Specialise.h"
#include "Common/Compute/CompatMath.h"

namespace warpix {
namespace {

constexpr int stripRows = 6;  // with two vectors each, they fill the registers of AVX2

// Rows beyond the last repeat it, and are not stored.
template <int width>
void addTile(const PanelProduct& product, int firstRow, int column) {
  using Floats = typename WideFloats<width>::Type;
  const float* left[stripRows];
  WX_UNROLL
  for (int i = 0; i < stripRows; ++i)
    left[i] = product.left + std::min(firstRow + i, product.rows - 1) * product.leftRowStep;
  Floats sums[stripRows][2] = {};
  const float* right = product.right + column;
  for (int64_t k = 0, at = 0; k < product.depth;
       ++k, at += product.leftDepthStep, right += product.rightStride) {
    const Floats first = *reinterpret_cast<const Floats*>(right),
                 second = *reinterpret_cast<const Floats*>(right + width);
    WX_UNROLL
    for (int i = 0; i < stripRows; ++i) {
      sums[i][0] += left[i][at] * first;
      sums[i][1] += left[i][at] * second;
    }
  }
  WX_UNROLL
  for (int i = 0; i < stripRows; ++i) {
    if (firstRow + i >= product.rows) break;
    float* result = product.result + (firstRow + i) * product.resultStride + column;
    *reinterpret_cast<Floats*>(result) += sums[i][0];
    *reinterpret_cast<Floats*>(result + width) += sums[i][1];
  }
}

}  // namespace

void addProduct(const PanelProduct& product) {
  // So much of a panel stays in the first cache. Short sums also round less.
  constexpr int mostDepth = 160;
  const auto parts = static_cast<int>(ceilDiv(product.depth, mostDepth));
  withWidestVectors([&](auto width) {
    for (int number = 0; number < parts; ++number) {
      const int64_t first = partStart(product.depth, parts, number);
      PanelProduct part = product;
      part.left += first * product.leftDepthStep;
      part.right += first * product.rightStride;
      part.depth = static_cast<int>(partStart(product.depth, parts, number + 1) - first);
      for (int row = 0; row < product.rows; row += stripRows) {
        for (int column = 0; column < panelWidth; column += 2 * width) addTile<width>(part, row, column);
      }
    }
  });
}

PanelMatrix<float> upperProducts(const PanelMatrix<float>& left, const PanelMatrix<float>& right, int depth,
                                 int size) {
  constexpr int tileRows = 8 * stripRows;
  std::vector<std::pair<int, int>> tiles;
  for (int a = 0; a < size; a += tileRows) {
    for (int b = a / panelWidth * panelWidth; b < size; b += panelWidth) tiles.emplace_back(a, b);
  }
  PanelMatrix<float> sums(size, size);
  parallelFor(std::ssize(tiles), 1 + 256 / depth, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const auto [a, b] = tiles[tile];
      addProduct({left.row(0) + a, 1, left.stride(), right.row(0) + b, right.stride(), sums.row(a) + b,
                  sums.stride(), std::min({a + tileRows, b + panelWidth, size}) - a, depth});
    }
  });
  return sums;
}

}  // namespace warpix
