// The loops of StatisticalShapePenalty. With C the covariance, b the shrinkage and D the diagonal of the
// keys' variances, all three of elastix's calculations invert (1 - b) C + b D. This does it through the modes
// of C in units of D.

#include <numeric>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Components/Metrics/Meshes/MeshMeasurer.h"
#include "Components/Metrics/Meshes/ShapeModes.h"

namespace warpix {
namespace {

using Eigen::VectorXd;
using math::float4;

// The size fills only the first lane of its row.
std::vector<Vector> rowsOf(const VectorXd& shape, int dimension) {
  std::vector<Vector> rows(ceilDiv(shape.size(), dimension), Vector::Zero());
  for (Eigen::Index i = 0; i < shape.size(); ++i) rows[i / dimension][i % dimension] = shape[i];
  return rows;
}

void append(std::vector<float4>& all, const std::vector<Vector>& rows) {
  for (const Vector& row : rows) all.push_back(toFloat4(row));
}

// One over the deviation that regularises each entry of a shape.
VectorXd scalesOf(const ShapeModel& model, const ShapeKeys& keys, Eigen::Index coordinates) {
  const VectorXd own = model.covariance.diagonal();
  const auto chosen = [](double given, double automatic) { return given < 0 ? automatic : given; };
  VectorXd variances =
      VectorXd::Constant(own.size(), chosen(keys.variances[0], own.head(coordinates).mean()));
  for (Eigen::Index i = coordinates; i < own.size(); ++i)
    variances[i] =
        chosen(i + 1 < own.size() ? keys.variances[1 + i - coordinates] : keys.variances[4], own[i]);
  if (variances.minCoeff() > 0) return variances.cwiseSqrt().cwiseInverse();
  throw Error("a variance of -1 takes that of the covariance, which is 0. Give a positive one.");
}

class ShapeMeasurer final : public MeshMeasurer {
 public:
  ShapeMeasurer(const MeshSet& set, const ShapeKeys& keys, const TermInputs& inputs)
      : MeshMeasurer(inputs),
        describe_(backend_, program(setup_)),
        project_(backend_, program(setup_)),
        pull_(backend_, program(setup_)),
        finish_(backend_, program(setup_)) {
    place(set.meshes.front(), rowsOf(set.model.mean, setup_.dimension), inputs);
    const VectorXd scales = scalesOf(set.model, keys, int64_t{count()} * setup_.dimension);
    const std::vector<Vector> rows = rowsOf(scales, setup_.dimension);
    shape_ = {.centroidScale = toFloat4(rows[std::min<size_t>(count(), rows.size() - 1)]),
              .vertexScale = static_cast<float>(rows.front()[0]),
              .sizeScale = static_cast<float>(rows.back()[0]),
              .restWeight = keys.shrinkage > 0 ? static_cast<float>(1 / keys.shrinkage) : 0,
              .cutOff = static_cast<float>(keys.cutOff),
              .sharpness = static_cast<float>(keys.sharpness),
              .vertices = count(),
              .rows = static_cast<int>(rows.size()),
              .modes = 0};
    findModes(scales.asDiagonal() * set.model.covariance * scales.asDiagonal(), keys.shrinkage);
    spread_ = backend_.allocate(sizeof(float4));
    differences_ = backend_.allocate(mean_.size());
    pulls_ = backend_.allocate(mean_.size());
    partial_ = backend_.allocate(sizeof(math::PartialSum));
  }

  Measured measure(const math::SampleSet& /*set*/, Term::Wanted /*wanted*/) override {
    moveVertices();
    finish_ ? enqueue() : measureNatively();
    return {samples_, partial_, 1};
  }

 private:
  // What a shape and the mean have in common is taken off both in double.
  void place(const Mesh& mesh, std::vector<Vector> mean, const TermInputs& inputs) {
    std::vector<Vector> positions = startsOf(mesh, inputs);
    if (const size_t count = positions.size(); mean.size() > count) {
      const Vector centroid = std::accumulate(positions.begin(), positions.end(), Vector(Vector::Zero())) /
                              static_cast<double>(count);
      for (Vector& position : positions) position -= centroid;
      mean[count] -= centroid;
    } else {
      for (size_t i = 0; i < count; ++i) positions[i] -= std::exchange(mean[i], Vector::Zero());
    }
    addVertices(mesh, positions, inputs);
    std::vector<float4> rows;
    append(rows, mean);
    mean_ = backend_.upload(rows);
  }

  void findModes(const Eigen::MatrixXd& covariance, double shrinkage) {
    // Without shrinkage the inverse is a pseudo-inverse.
    const double rounding = 1e-11 * covariance.norm(), unfelt = shrinkage / (1 - shrinkage);
    const ShapeModes modes = modesOf(covariance, std::max(rounding, 1e-4 * unfelt));
    std::vector<float4> vectors;
    std::vector<float> weights;
    for (Eigen::Index mode = 0; mode < modes.variances.size(); ++mode) {
      const double variance = modes.variances[mode];
      if (variance < -0.01 * modes.variances.maxCoeff())
        throw Error("the covariance has a negative eigenvalue. Write it again, with more digits.");
      if (variance <= std::max(rounding, 1e-5 * unfelt)) continue;
      append(vectors, rowsOf(modes.vectors.col(mode), setup_.dimension));
      weights.push_back(static_cast<float>(1 / ((1 - shrinkage) * variance + shrinkage)));
    }
    shape_.modes = static_cast<int>(weights.size());
    if (weights.empty()) return;
    modes_ = backend_.upload(vectors);
    weights_ = backend_.upload(weights);
    amplitudes_ = backend_.allocate(weights_.size());
  }

  void enqueue() {
    describe_.set("shape"_arg = shape_, "vertices"_arg = vertices_, "mean"_arg = mean_,
                  "spread"_arg = spread_, "differences"_arg = differences_);
    describe_.launchGroups(1);
    project_.set("rows"_arg = shape_.rows, "differences"_arg = differences_, "modes"_arg = modes_,
                 "amplitudes"_arg = amplitudes_);
    if (shape_.modes > 0) project_.launchGroups(shape_.modes);
    pull_.set("shape"_arg = shape_, "differences"_arg = differences_, "modes"_arg = modes_,
              "amplitudes"_arg = amplitudes_, "weights"_arg = weights_, "pulls"_arg = pulls_);
    pull_.launchItems(shape_.rows);
    finish_.set("shape"_arg = shape_, "vertices"_arg = vertices_, "spread"_arg = spread_,
                "pulls"_arg = pulls_, "samples"_arg = samples_, "partials"_arg = partial_);
    finish_.launchGroups(1);
  }

  void measureNatively() {
    const auto* vertices = vertices_.host<math::MeshVertex>();
    const auto* pulls = pulls_.host<float4>();
    const float4 centroid = centroidOf(0, count());
    const float4 squares = sumOver(0, count(), [&](int i) {
      return (vertices[i].position - centroid) * (vertices[i].position - centroid);
    });
    const float4 spread = math::spreadOf(&shape_, centroid, math::sumOfLanes(squares, 3));
    for (int row = 0; row < shape_.rows; ++row)
      differences_.host<float4>()[row] =
          math::differenceOfRow(&shape_, vertices, mean_.host<float4>(), spread, row);
    pullNatively();

    const float4 radial = sumOver(
        0, count(), [&](int i) { return pulls[i] * math::normalisedBy(spread, vertices[i].position); });
    const math::ShapeOutcome outcome =
        math::outcomeOfShape(&shape_, pulls, spread, sumOver(0, count(), [&](int i) { return pulls[i]; }),
                             math::sumOfLanes(radial, 3));
    math::PartialSum& partial = *partial_.host<math::PartialSum>() = math::emptyPartial();
    for (int i = 0; i < count(); ++i)
      math::pushByShape(&outcome, vertices[i], pulls[i], setup_.basisOrder, samples_.host<math::Sample>() + i,
                        &partial);
    partial.sums[0] = math::splat(outcome.value);
  }

  void pullNatively() {
    constexpr int productsAtOnce = 1 << 14;
    const auto *differences = differences_.host<float4>(), *modes = modes_.host<float4>();
    auto* amplitudes = amplitudes_.host<float>();
    parallelFor(shape_.modes, ceilDiv(productsAtOnce, shape_.rows), [&](int64_t begin, int64_t end) {
      for (int64_t mode = begin; mode < end; ++mode) {
        const auto productAt = [&](int row) { return modes[mode * shape_.rows + row] * differences[row]; };
        amplitudes[mode] = math::sumOfLanes(sumOver(0, shape_.rows, productAt), 3);
      }
    });
    parallelFor(shape_.rows, ceilDiv(productsAtOnce, shape_.modes + 1), [&](int64_t begin, int64_t end) {
      for (auto row = static_cast<int>(begin); row < end; ++row)
        pulls_.host<float4>()[row] =
            math::pullOfRow(&shape_, differences, modes, amplitudes, weights_.host<float>(), row);
    });
  }

  math::ShapeSettings shape_{};
  Buffer mean_, modes_, weights_, spread_, differences_, amplitudes_, pulls_, partial_;
  kernels::DescribeShape describe_;
  kernels::ProjectShape project_;
  kernels::PullShape pull_;
  kernels::FinishShape finish_;
};

}  // namespace

std::shared_ptr<MeshMeasurer> makeShapeMeasurer(const MeshSet& set, const ShapeKeys& keys,
                                                const TermInputs& inputs) {
  return std::make_shared<ShapeMeasurer>(set, keys, inputs);
}

}  // namespace warpix
