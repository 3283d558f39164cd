// TransformDiffusionPenalty, and the loops around DiffusionMath.h.

#include <numeric>

#include "Common/Compute/GridRows.h"
#include "Common/Compute/Pack.h"
#include "Components/Metrics/Diffusion.cl.h"
#include "Components/Metrics/Metric.h"

namespace warpix {
namespace {

using math::float4;

opencl::ProgramSource programOf(int dimension) {
  return programWith({"Components/Metrics/Diffusion.cl"}, {{"DIM", dimension}});
}

// Between its ends, a row's nodes are taken as many at a time as fill a vector.
template <int dim, int width>
float4 diffuseRow(const math::DiffusionSettings settings, const float4* nodes, math::int4 first,
                  float4* gradient) {
  using Floats = pack::Floats<width>;
  const math::Layout& layout = settings.layout;
  const int64_t start = math::offsetOf(&layout, dim, first);
  Floats squares{};
  int x = 1;
  for (; x + width / 4 < layout.size[0]; x += width / 4) {
    const float4* own = nodes + start + x;
    Floats force{}, more{};
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) {
      const int previous = axis == 0 ? -1 : math::toPrevious(&layout, first, axis),
                next = axis == 0 ? 1 : math::toNext(&layout, first, axis);
      math::diffuseAlong(&settings, axis, pack::load<Floats>(own + previous), pack::load<Floats>(own),
                         pack::load<Floats>(own + next), &more, &force);
    }
    squares += more;
    if (settings.addsGradient != 0)
      pack::store(gradient + start + x, pack::load<Floats>(gradient + start + x) + force);
  }
  float4 total = math::diffuseNode(&settings, nodes, nullptr, dim, first, gradient);
  for (; x < layout.size[0]; ++x)
    total += math::diffuseNode(&settings, nodes, nullptr, dim, first + math::int4{x}, gradient);
  for (int quad = 0; quad < width / 4; ++quad) total += pack::quadOf<width>(squares, quad);
  return total;
}

class DiffusionTerm final : public Term {
 public:
  explicit DiffusionTerm(const TermInputs& inputs)
      : dimension_(inputs.setup.dimension), buffers_(inputs.buffers) {
    measure_ = {inputs.backend, programOf(dimension_)};
    finish_ = {inputs.backend, programOf(dimension_)};
    const Vector spacing = inverseOf(inputs.basis.worldToBasis.linear).colwise().norm();
    settings_ = {inputs.basis.grid.layout, toFloat4(Vector(spacing.cwiseAbs2().cwiseInverse())),
                 buffers_.nodeCount, measure_ ? static_cast<float>(0x1p-36 / spacing[0]) : 1, 0};
    sumCount_ = measure_ ? std::min<int64_t>(ceilDiv(buffers_.nodeCount, math::MaxGroup), 2048)
                         : rowCountOf(settings_.layout.size);
    sums_ = inputs.backend.allocate(sumCount_ * sizeof(float4));
    if (!inputs.basis.rest.empty()) rest_ = inputs.backend.upload(inputs.basis.rest);
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    settings_.addsGradient = wanted == Wanted::ValueAndGradient ? 1 : 0;
    if (!measure_) return evaluateNatively(resultIndex);
    measure_.set("settings"_arg = settings_, "nodes"_arg = buffers_.parameters, "rest"_arg = rest_,
                 "gradient"_arg = buffers_.gradientSums, "firstNode"_arg = buffers_.firstNode,
                 "sums"_arg = sums_);
    finish_.set("resultIndex"_arg = resultIndex, "settings"_arg = settings_,
                "groups"_arg = static_cast<int>(sumCount_), "sums"_arg = sums_,
                "results"_arg = buffers_.results);
    measure_.launchGroups(sumCount_);
    finish_.launchGroups(1);
  }

 private:
  void evaluateNatively(int resultIndex) {
    auto* sums = sums_.host<float4>();
    const float4* nodes = buffers_.parameters.host<float4>();
    if (rest_) {
      strained_.resize(buffers_.nodeCount);
      for (int64_t at = 0; at < buffers_.nodeCount; ++at)
        strained_[at] = math::strainedAt(nodes, rest_.host<float4>(), at);
      nodes = strained_.data();
    }
    float4* gradient = buffers_.gradientSums.host<float4>() + buffers_.firstNode;
    forEachGridRow(dimension_, settings_.layout.size, [&](auto dim, int64_t row, math::int4 first) {
      withPacks([&](auto width) { sums[row] = diffuseRow<dim, width>(settings_, nodes, first, gradient); });
    });
    buffers_.results.host<math::TermResult>()[resultIndex] =
        math::diffusionResult(&settings_, std::accumulate(sums, sums + sumCount_, float4{}));
  }

  int dimension_;
  TermBuffers buffers_;
  math::DiffusionSettings settings_{};
  int64_t sumCount_ = 0;  // one for each group, or natively for each row
  Buffer sums_, rest_;
  Parameters strained_;
  kernels::MeasureDiffusion measure_;
  kernels::FinishDiffusion finish_;
};

}  // namespace

Metric diffusionPenalty(const ComponentKeys& /*keys*/) {
  return {
      .makeTerm = [](const TermInputs& inputs) { return std::make_unique<DiffusionTerm>(inputs); },
      .isPenalty = true,
      .usesSampler = false,
      .needs = OfTransform::Grid,
      .programs = [](const TermOutline& term) { return opencl::Programs{programOf(term.setup.dimension)}; }};
}

}  // namespace warpix
