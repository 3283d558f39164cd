#include "Components/Metrics/Series/Spectrum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "Common/Base/Specialise.h"

namespace warpix {
namespace {

// Less than this is rounding, and its square might underflow.
constexpr double negligible = 1e-12;

template <int width>
struct WideDoubles {
  // NOLINTNEXTLINE(modernize-use-using): an alias would drop the attributes.
  typedef double Type __attribute__((vector_size(4 * width), may_alias));
};

struct Tridiagonal {
  std::vector<double> diagonal, beside;
  PanelMatrix<float> reflectors;  // row k is the v of I - v v', which is 0 up to column k
};

// Fills in the v whose reflection clears a row from column `first` + 1 on. Gives what it leaves at `first`.
double findReflector(const double* row, int first, int size, double* v) {
  std::fill(v, v + size, 0);
  const double rest = std::inner_product(row + first + 1, row + size, row + first + 1, 0.0);
  if (rest < negligible * negligible) return row[first];
  const double length = std::copysign(std::sqrt(rest + row[first] * row[first]), row[first]);
  const double scale = 1 / std::sqrt(length * (length + row[first]));
  for (int j = first; j < size; ++j) v[j] = scale * row[j];
  v[first] += scale * length;
  return -length;
}

// A reflection takes v w' + w v' off the matrix. The pass that does so also multiplies it by the next v.
Tridiagonal reduce(PanelMatrix<double>& matrix, int size) {
  Tridiagonal reduced{std::vector<double>(size), std::vector<double>(size), {size, size}};
  PanelMatrix<double> work(4, size);
  double *v = work.row(0), *w = work.row(1), *nextV = work.row(2), *nextW = work.row(3);
  for (int k = 0; k < size; ++k, std::swap(v, nextV), std::swap(w, nextW)) {
    double* own = matrix.row(k);
    for (int j = k; j < size; ++j) own[j] -= v[k] * w[j] + w[k] * v[j];
    reduced.diagonal[k] = own[k];
    if (k + 1 == size) break;
    reduced.beside[k] = findReflector(own, k + 1, size, nextV);
    std::copy(nextV + k + 1, nextV + size, reduced.reflectors.row(k) + k + 1);
    std::fill(nextW, nextW + size, 0);
    withWidestVectors([&](auto width) {
      using Doubles = typename WideDoubles<width>::Type;
      constexpr int lanes = width / 2;
      const auto *vs = reinterpret_cast<const Doubles*>(v), *ws = reinterpret_cast<const Doubles*>(w);
      auto* products = reinterpret_cast<Doubles*>(nextW);
      const int64_t first = (k + 1) / lanes, end = ceilDiv(size, lanes);
      for (int i = k + 1; i < size; ++i) {
        auto* row = reinterpret_cast<Doubles*>(matrix.row(i));
        const double ownV = v[i], ownW = w[i], weight = nextV[i];
        for (int64_t j = first; j < end; ++j) {
          const Doubles reflected = row[j] - ownV * ws[j] - ownW * vs[j];
          row[j] = reflected;
          products[j] += weight * reflected;
        }
      }
    });
    std::fill(nextW, nextW + k + 1, 0);  // whole vectors have reached into the finished columns
    const double half = std::inner_product(nextV + k + 1, nextV + size, nextW + k + 1, 0.0) / 2;
    for (int j = k + 1; j < size; ++j) nextW[j] -= half * nextV[j];
  }
  return reduced;
}

// A sweep turns each two neighbouring vectors, from `last` down to `first`.
struct Rotations {
  struct Sweep {
    int first, last;
  };
  struct Turn {
    float cosine, sine;
  };

  std::vector<Sweep> sweeps;
  std::vector<Turn> turns;
};

// One step with Wilkinson's shift, on a block without negligible neighbours.
void sweep(std::vector<double>& d, std::vector<double>& e, int first, int last, Rotations& rotations) {
  rotations.sweeps.push_back({first, last});
  const double slope = (d[first + 1] - d[first]) / (2 * e[first]);
  double g = d[last] - d[first] + e[first] / (slope + std::copysign(std::sqrt(slope * slope + 1), slope));
  double sine = 1, cosine = 1, moved = 0;
  for (int i = last - 1; i >= first; --i) {
    const double bulge = sine * e[i], kept = cosine * e[i], length = std::sqrt(bulge * bulge + g * g);
    e[i + 1] = length;
    sine = length > 0 ? bulge / length : 0;
    cosine = length > 0 ? g / length : 1;
    const double below = d[i + 1] - moved, r = (d[i] - below) * sine + 2 * cosine * kept;
    moved = sine * r;
    d[i + 1] = below + moved;
    g = cosine * r - kept;
    rotations.turns.push_back({static_cast<float>(cosine), static_cast<float>(sine)});
  }
  d[first] -= moved;
  e[first] = g;
  e[last] = 0;
}

// Leaves the eigenvalues on the diagonal.
Rotations diagonalise(Tridiagonal& matrix) {
  // What remains beside the diagonal changes the values by about its square, and the vectors are in float.
  constexpr double tolerance = 1e-9;
  const int size = static_cast<int>(matrix.diagonal.size());
  Rotations rotations;
  rotations.turns.reserve(static_cast<size_t>(size) * size);
  for (int first = 0; first < size;) {
    int last = first;
    while (std::abs(matrix.beside[last]) > tolerance) ++last;
    if (last == first)
      ++first;
    else
      sweep(matrix.diagonal, matrix.beside, first, last, rotations);
  }
  return rotations;
}

// Two vectors' width of all the eigenvectors.
template <int width>
class Strip {
 public:
  Strip(PanelMatrix<float>& vectors, int column)
      : first_(vectors.row(0) + column), stride_(vectors.stride()) {}

  void reflect(const float* v, int first, int size) const {
    // Even and odd rows have their own sums, so that each need not wait for the last. The row after the last
    // is there, and 0.
    Floats even[2] = {}, odd[2] = {};
    for (int j = first; j < size; j += 2) {
      even[0] += v[j] * at(j, 0);
      even[1] += v[j] * at(j, 1);
      odd[0] += v[j + 1] * at(j + 1, 0);
      odd[1] += v[j + 1] * at(j + 1, 1);
    }
    const Floats along[2] = {even[0] + odd[0], even[1] + odd[1]};
    for (int j = first; j < size; ++j) {
      const float weight = v[j];
      at(j, 0) -= weight * along[0];
      at(j, 1) -= weight * along[1];
    }
  }

  void turn(const Rotations& rotations) const {
    const Rotations::Turn* next = rotations.turns.data();
    for (const auto [first, last] : rotations.sweeps) {
      Floats carried[2] = {at(last, 0), at(last, 1)};
      for (int i = last - 1; i >= first; --i) {
        const auto [cosine, sine] = *next++;
        const Floats own[2] = {at(i, 0), at(i, 1)};
        at(i + 1, 0) = sine * own[0] + cosine * carried[0];
        at(i + 1, 1) = sine * own[1] + cosine * carried[1];
        carried[0] = -sine * carried[0] + cosine * own[0];
        carried[1] = -sine * carried[1] + cosine * own[1];
      }
      at(first, 0) = carried[0];
      at(first, 1) = carried[1];
    }
  }

 private:
  using Floats = typename WideFloats<width>::Type;

  Floats& at(int row, int half) const { return reinterpret_cast<Floats*>(first_ + row * stride_)[half]; }

  float* first_;
  int64_t stride_;
};

}  // namespace

Spectrum spectrumOf(PanelMatrix<double> matrix, int size) {
  Tridiagonal reduced = reduce(matrix, size);
  const Rotations rotations = diagonalise(reduced);
  PanelMatrix<float> vectors(size + 1, size);
  for (int k = 0; k < size; ++k) vectors.row(k)[k] = 1;
  parallelFor(ceilDiv(size, panelWidth), 1, [&](int64_t begin, int64_t end) {
    withWidestVectors([&](auto width) {
      for (int64_t column = begin * panelWidth; column < std::min<int64_t>(end * panelWidth, size);
           column += 2 * width) {
        const Strip<width> strip(vectors, static_cast<int>(column));
        for (int k = 0; k + 2 < size; ++k) strip.reflect(reduced.reflectors.row(k), k + 1, size);
        strip.turn(rotations);
      }
    });
  });
  return {std::move(reduced.diagonal), std::move(vectors)};
}

}  // namespace warpix
