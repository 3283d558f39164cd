// The host leads each evaluation: it places the rays in double, and totals the sums. As in elastix, the
// derivative is by central differences. Their poses share the launches of the value.

#include "Components/Metrics/Projected/ProjectedTerm.h"

#include "Common/Base/Error.h"
#include "Common/Compute/Frames.h"
#include "Components/Interpolators/Interpolator.h"

namespace warpix {
namespace {

using math::float4;

constexpr double differenceStep = 0.001;  // over the root of a parameter's scale

Projector projectorOf(const TermInputs& inputs) {
  const math::int4 size = inputs.setup.geometry.fixedLayout.size;
  if (size[2] != 1) {
    throw Error(
        "A 2D-3D metric needs a fixed image of one slice, and this one has {}. Give the X-ray image as the "
        "fixed one, and the volume as the moving one.",
        size[2]);
  }
  if (!inputs.stage.initial.affine())
    throw Error(
        "Rays stay straight, so a 2D-3D metric needs a linear initial transform. Give another, or none.");
  return {inputs.backend,
          {inputs.movingGrid, inputs.setup.moving},
          inputs.interpolator->rays.value(),
          size[0],
          size[1]};
}

Comparer comparerOf(const TermInputs& inputs, const Projector& projector, const ProjectedMetric& metric) {
  const LevelSetup& setup = inputs.setup;
  const int width = projector.sheet().width, height = projector.sheet().height;
  const auto mask = setup.fixedMask
                        ? inputs.backend.download<uint8_t>(setup.fixedMask, setup.fixedMask.size())
                        : std::vector<uint8_t>();
  std::vector<bool> uses(int64_t{width} * height);
  for (int y = metric.margin; y < height - metric.margin; ++y) {
    for (int x = metric.margin; x < width - metric.margin; ++x) {
      uses[int64_t{y} * width + x] =
          math::isInMask(mask.empty() ? nullptr : mask.data(), &setup.geometry.fixedMask, 3,
                         math::toFloat4(math::int4{x, y}), float4{});
    }
  }
  Comparer comparer(inputs.backend, projector, inputs.backend.download<float>(setup.fixed, uses.size()), uses,
                    metric.centresGradients);
  if (comparer.gradients().count > 0) return comparer;
  throw Error(
      "No pixel of the fixed image is left to compare at {} x {} pixels. Use fewer resolutions, or a larger "
      "image or mask.",
      width, height);
}

class ProjectedTerm final : public Term {
 public:
  ProjectedTerm(const ProjectedMetric& metric, const TermInputs& inputs)
      : backend_(inputs.backend),
        buffers_(inputs.buffers),
        basis_(inputs.basis),
        initial_(inputs.stage.initial),
        combination_(inputs.stage.combination),
        pixelToWorld_(inputs.setup.fixedToWorld),
        projector_(projectorOf(inputs)),
        comparer_(comparerOf(inputs, projector_, metric)) {
    const math::RayFan start = fanOf(widened(basis_.start));
    const Buffer sheet = projector_.render({&start, 1});
    if (!(std::ranges::max(backend_.download<float>(sheet, projector_.sheet().length)) > 0)) {
      throw Error(
          "The projection of the moving image is blank: no ray meets a value above the Threshold of {}. "
          "Lower "
          "that, or check FocalPoint and the fixed image's origin, for a volume whose centre is at (0, 0, "
          "0).",
          inputs.interpolator->rays.value().threshold);
    }
    Carried& carried = *inputs.carried;
    measure_ = metric.prepare(comparer_, sheet, carried.extremes);
    if (!metric.rescales) return;
    // elastix starts a level from the divisor of the last, and so applies that twice in this test.
    const double first = std::abs(measure_(sheet, 1).front()) / carried.divisor;
    while (first > carried.divisor) carried.divisor *= 10;
    divisor_ = carried.divisor;
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    const LinearParameters here =
        widened(backend_.download<float4>(buffers_.parameters, math::LinearNodeCount));
    std::vector fans{fanOf(here)};
    std::vector<Slot> slots;
    for (int node = 0; wanted == Wanted::ValueAndGradient && node < math::LinearNodeCount; ++node) {
      for (int lane = 0; lane < 3; ++lane) {
        if (basis_.stepScales[node][lane] == 0) continue;
        slots.push_back({node, lane});
        for (const int sign : {1, -1}) {
          LinearParameters beside = here;
          beside[node][lane] += sign * stepOf(slots.back());
          fans.push_back(fanOf(beside));
        }
      }
    }
    const std::vector<double> values = valuesOf(fans);
    Parameters gradient(math::LinearNodeCount);
    for (size_t i = 0; i < slots.size(); ++i) {
      gradient[slots[i].node][slots[i].lane] =
          static_cast<float>((values[2 * i + 1] - values[2 * i + 2]) / (2 * stepOf(slots[i])));
    }
    const math::TermResult result = resultOf(values[0], slots.empty() ? 1 : storeGradient(gradient));
    backend_.write(buffers_.results, std::as_bytes(std::span(&result, 1)), resultIndex * sizeof result);
  }

  bool evaluateTogether(const math::SampleSet& /*samples*/, const Poses& poses) override {
    std::vector<math::RayFan> fans(poses.count);
    for (size_t i = 0; i < fans.size(); ++i)
      fans[i] = fanOf(widened(poses.onHost.subspan(i * math::LinearNodeCount)));
    const std::vector<double> values = valuesOf(fans);
    // The results between these are other terms'.
    const size_t span = (poses.count - 1) * poses.resultStride + 1;
    auto results = span > 1 ? backend_.download<math::TermResult>(buffers_.results, span, poses.firstResult)
                            : std::vector<math::TermResult>(1);
    for (size_t i = 0; i < values.size(); ++i) results[i * poses.resultStride] = resultOf(values[i], 1);
    backend_.write(buffers_.results, std::as_bytes(std::span(results)),
                   poses.firstResult * sizeof results[0]);
    return true;
  }

 private:
  double stepOf(Slot slot) const { return differenceStep * basis_.stepScales[slot.node][slot.lane]; }

  math::RayFan fanOf(const LinearParameters& parameters) const {
    return projector_.fanOf(
        initial_.then(linearTransformOf(basis_, 3, parameters), combination_).affine().value(),
        pixelToWorld_);
  }

  std::vector<double> valuesOf(std::span<const math::RayFan> fans) {
    std::vector<double> values;
    while (!fans.empty()) {
      const size_t count = std::min<size_t>(fans.size(), projector_.mostFans());
      for (const double value : measure_(projector_.render(fans.first(count)), count))
        values.push_back(value / divisor_);
      fans = fans.subspan(count);
    }
    return values;
  }

  math::TermResult resultOf(double value, float gradientUnit) const {
    math::PartialSum total = math::emptyPartial();
    total.drawn = total.valid = static_cast<int64_t>(comparer_.gradients().count);
    return math::termResult(&total, 0, static_cast<float>(value), gradientUnit);
  }

  // Returns the unit of the sums.
  float storeGradient(const Parameters& gradient) {
    if (backend_.queue() == nullptr) {
      std::ranges::copy(gradient, buffers_.gradientSums.host<float4>() + buffers_.firstNode);
      return 1;
    }
    float largest = 1e-20F;
    for (const float4 node : gradient) largest = std::max(largest, math::largestLane(math::magnitudes(node)));
    const float unit = std::ldexp(1.0F, std::ilogb(largest) - 50);
    std::array<int64_t, size_t{4} * math::LinearNodeCount> sums{};
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = std::llrint(gradient[i / 4][i % 4] / unit);
    backend_.write(buffers_.gradientSums, std::as_bytes(std::span(sums)),
                   buffers_.firstNode * 4 * sizeof sums[0]);
    return unit;
  }

  Backend& backend_;
  TermBuffers buffers_;
  Basis basis_;
  TransformChain initial_;
  Combination combination_;
  AffineMap pixelToWorld_;
  Projector projector_;
  Comparer comparer_;
  ProjectedMetric::Measure measure_;
  double divisor_ = 1;
};

}  // namespace

Metric metricOf(ProjectedMetric metric) {
  Metric whole;
  whole.makeTerm = [own = std::move(metric)](const TermInputs& inputs) {
    return std::make_unique<ProjectedTerm>(own, inputs);
  };
  whole.onSeries = OnSeries::Never;
  whole.usesSampler = false;
  whole.needs = OfTransform::Linear;
  whole.comparesProjections = true;
  whole.programs = [](const TermOutline& /*term*/) {
    return opencl::Programs{Projector::program(), Comparer::program()};
  };
  return whole;
}

}  // namespace warpix
