// For a B-spline, J'J is the same matrix Q = mean of v v' for each component, where v holds a point's
// weights. They are products over the axes, so an entry of Q depends only on the lower of its two
// nodes and on their distance, axis by axis. That leaves 64 entries per node in place of 343.

#include <algorithm>
#include <array>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Pack.h"
#include "Components/Optimizers/JacobianStatistics.h"

namespace warpix {
namespace {

using math::float4;

// Two nodes at a distance appear in Q in both orders.
constexpr float4 timesCounted{1, 2, 2, 2};

// products[axis][i][d] = weight[i] * weight[i + d]
struct PairProducts {
  math::int4 first;
  std::array<std::array<float4, 4>, 3> products;
};

template <int dim, int order>
PairProducts pairProductsAt(const Basis& basis, float4 at) {
  math::Stencil stencil = math::stencilAt(order, at);
  float4* weights = stencil.weights[0];
  // A node on two passive edges is scaled twice here, which changes the sums by under 1e-4.
  for (int i = 0; i <= order && basis.passiveEdgeWidth > 0; ++i) {
    const math::int4 node = stencil.first + i;
    const math::int4 isActive =
        (node >= basis.passiveEdgeWidth) & (node < basis.grid.layout.size - basis.passiveEdgeWidth);
    weights[i] = isActive != 0 ? weights[i] : weights[i] * passiveStepScale;
  }
  PairProducts pairs{stencil.first, {}};
  if (dim == 2) {
    pairs.first[2] = 0;
    pairs.products[2][0][0] = 1;
  }
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    WX_UNROLL
    for (int i = 0; i <= order; ++i)
      pairs.products[axis][i] = math::weightsAlong(weights + i, axis, order + 1 - i) * weights[i][axis];
  }
  return pairs;
}

template <int dim, int order>
class BandedMatrix {
 public:
  // A row may be read one entry beyond its taps, which gets the weight zero.
  explicit BandedMatrix(math::int4 size)
      : size_(size + math::int4{order == 2 ? 1 : 0}),
        planeLength_(int64_t{size_[0]} * 4 * (dim > 2 ? size[1] * zDistances : 1)),
        memory_(allocateHost(planes() * planeLength_ * sizeof(float4))),
        entries_(reinterpret_cast<float4*>(memory_.get())) {}

  int planes() const { return size_[dim - 1]; }

  // These three touch only the planes [first, end) of the last axis.
  void clear(int first, int end) {
    std::fill(entries_ + first * planeLength_, entries_ + end * planeLength_, float4{});
  }

  void add(const PairProducts& pairs, int first, int end) {
    const Row alongX = rowAt(pairs.products[0].data());
    forEachRow(pairs, [&](float4* row, int plane, float product, float /*times*/) {
      if (plane < first || plane >= end) return;
      WX_UNROLL
      for (int i = 0; i < rowVectors; ++i)
        pack::store(row + 2 * i, pack::load<Pair>(row + 2 * i) + alongX.pairs[i] * product);
    });
  }

  // The trace, and the sum of all squared entries.
  std::pair<double, double> totals(int first, int end) const {
    double trace = 0, squares = 0;
    for (int64_t row = first * planeLength_ / size_[0]; row < end * planeLength_ / size_[0]; ++row) {
      const int64_t dy = row % 4, dz = row / 4 / size_[1] % zDistances;
      float4 sum{}, rowSquares{};
      for (const float4 entry : std::span(entries_ + row * size_[0], size_[0])) {
        sum += entry;
        rowSquares += entry * entry;
      }
      if (dy == 0 && dz == 0) trace += sum[0];
      squares += math::sumOfLanes(rowSquares * timesCounted, 4) * timesCounted[dy] * timesCounted[dz];
    }
    return {trace, squares};
  }

  float quadraticForm(const PairProducts& pairs) const {
    std::array<Row, 2> sums{};  // two chains of additions
    int turn = 0;
    forEachRow(pairs, [&](const float4* row, int /*plane*/, float product, float times) {
      WX_UNROLL
      for (int i = 0; i < rowVectors; ++i)
        sums[turn].pairs[i] += pack::load<Pair>(row + 2 * i) * (product * times);
      turn = 1 - turn;
    });
    const Row alongX = rowAt(pairs.products[0].data());
    Pair total{};
    for (int i = 0; i < rowVectors; ++i) total += (sums[0].pairs[i] + sums[1].pairs[i]) * alongX.pairs[i];
    return math::sumOfLanes((pack::quadOf<8>(total, 0) + pack::quadOf<8>(total, 1)) * timesCounted, 4);
  }

 private:
  static constexpr int zDistances = dim > 2 ? 4 : 1, rowVectors = order / 2 + 1;

  using Pair = pack::Floats<8>;  // of entries
  struct Row {
    Pair pairs[rowVectors];
    // attributes.
  };

  static Row rowAt(const float4* entries) { return pack::load<Row>(entries); }

  // Entries are laid out as [z][distance][y][distance][x], and a lane per distance along x.
  template <class Visit>
  void forEachRow(const PairProducts& pairs, Visit visit) const {
    const math::int4 first = pairs.first;
    constexpr int zOrder = dim > 2 ? order : 0;
    for (int k = 0; k <= zOrder; ++k) {
      for (int dz = 0; k + dz <= zOrder; ++dz) {
        const int64_t slice = (int64_t{first[2] + k} * zDistances + dz) * size_[1];
        WX_UNROLL
        for (int j = 0; j <= order; ++j) {
          WX_UNROLL
          for (int dy = 0; dy <= order - j; ++dy) {
            visit(entries_ + ((slice + first[1] + j) * 4 + dy) * size_[0] + first[0],
                  first[dim - 1] + (dim > 2 ? k : j), pairs.products[2][k][dz] * pairs.products[1][j][dy],
                  timesCounted[dz] * timesCounted[dy]);
          }
        }
      }
    }
  }

  math::int4 size_;
  int64_t planeLength_;
  std::shared_ptr<std::byte> memory_;
  float4* entries_;
};

template <int dim>
float squaredWeights(const PairProducts& pairs) {
  float product = 1;
  for (int axis = 0; axis < dim; ++axis) {
    const auto& own = pairs.products[axis];
    product *= (own[0] + own[1] + own[2] + own[3])[0];
  }
  return product;
}

template <int dim, int order>
JacobianStatistics statisticsOf(const Basis& basis, std::span<const float4> allPoints) {
  std::vector<float4> points;
  points.reserve(allPoints.size());
  std::ranges::copy_if(allPoints, std::back_inserter(points),
                       [&](float4 at) { return math::isInside(&basis.grid.valid, dim, at); });

  BandedMatrix<dim, order> matrix(basis.grid.layout.size);
  std::vector<std::pair<double, double>> totals(matrix.planes());
  const auto parts = static_cast<int>(
      std::clamp<int64_t>(std::ssize(points) / 128, 1, std::min(threadCount(), matrix.planes())));
  parallelParts(parts, [&](int part) {
    const auto first = static_cast<int>(partStart(matrix.planes(), parts, part));
    const auto end = static_cast<int>(partStart(matrix.planes(), parts, part + 1));
    withFastInstructions([&] {
      matrix.clear(first, end);
      for (const float4 at : points) {
        const auto plane = static_cast<int>(math::splineStart(order, at)[dim - 1]);
        if (plane < end && plane + order >= first)
          matrix.add(pairProductsAt<dim, order>(basis, at), first, end);
      }
      for (int plane = first; plane < end; ++plane) totals[plane] = matrix.totals(plane, plane + 1);
    });
  });

  std::vector<float4> largest(parts);
  parallelParts(parts, [&](int part) {
    withFastInstructions([&] {
      float4 own{};
      for (int64_t i = partStart(std::ssize(points), parts, part);
           i < partStart(std::ssize(points), parts, part + 1); ++i) {
        const PairProducts pairs = pairProductsAt<dim, order>(basis, points[i]);
        own = math::greater4(own, float4{squaredWeights<dim>(pairs), matrix.quadraticForm(pairs)});
      }
      largest[part] = own;
    });
  });
  for (const float4 own : largest) largest[0] = math::greater4(own, largest[0]);

  double trace = 0, squares = 0;
  for (const auto& [ownTrace, ownSquares] : totals) {
    trace += ownTrace;
    squares += ownSquares;
  }
  const auto count = static_cast<double>(allPoints.size());
  const double phiOfIdentity = dim + 2 * std::sqrt(2.0 * dim);
  return {dim * trace / count, dim * squares / (count * count), phiOfIdentity * largest[0][0],
          phiOfIdentity * largest[0][1] / count};
}

}  // namespace

JacobianStatistics gridJacobianStatistics(const Basis& basis, int dimension, std::span<const float4> points) {
  JacobianStatistics statistics;
  withDimension(dimension, [&](auto dim) {
    withConstant<1, 3>(basis.order,
                       [&](auto order) { statistics = statisticsOf<dim, order>(basis, points); });
  });
  return statistics;
}

}  // namespace warpix
