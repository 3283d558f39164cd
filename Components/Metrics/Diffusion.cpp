// TransformDiffusionPenalty, and the loops around DiffusionMath.h.

#include <numeric>

#include "Common/Compute/GridRows.h"
#include "Common/Compute/Launch.h"
#include "Components/Metrics/DiffusionMath.h"
#include "Components/Metrics/Metric.h"

namespace warpix {
namespace {

using math::float4;

class DiffusionTerm final : public Term {
 public:
  explicit DiffusionTerm(const TermInputs& inputs)
      : queue_(inputs.backend.queue()), dimension_(inputs.setup.dimension), buffers_(inputs.buffers) {
    const Vector spacing = inverseOf(inputs.basis.worldToBasis.linear).colwise().norm();
    settings_ = {inputs.basis.grid.layout, toFloat4(Vector(spacing.cwiseAbs2().cwiseInverse())),
                 buffers_.nodeCount, queue_ != nullptr ? static_cast<float>(0x1p-36 / spacing[0]) : 1, 0};
    sumCount_ = queue_ != nullptr ? std::min<int64_t>(ceilDiv(buffers_.nodeCount, 128), 2048)
                                  : rowCountOf(settings_.layout.size);
    sums_ = inputs.backend.allocate(sumCount_ * sizeof(float4));
    if (queue_ == nullptr) return;
    const opencl::ProgramSource program{.files = {"Components/Metrics/Diffusion.cl"},
                                        .defines = {{"DIM", std::to_string(dimension_)}}};
    measure_ = kernelOf(*queue_, program, "measureDiffusion");
    finish_ = kernelOf(*queue_, program, "finishDiffusion");
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    settings_.addsGradient = wanted == Wanted::ValueAndGradient ? 1 : 0;
    if (queue_ == nullptr) return evaluateNatively(resultIndex);
    measure_.bind(settings_, buffers_.parameters, buffers_.gradientSums, buffers_.firstNode, sums_);
    finish_.bind(resultIndex, settings_, static_cast<int>(sumCount_), sums_, buffers_.results);
    launchGroups(*queue_, measure_, sumCount_);
    launchGroups(*queue_, finish_, 1);
  }

 private:
  void evaluateNatively(int resultIndex) const {
    auto* sums = sums_.host<float4>();
    const float4* nodes = buffers_.parameters.host<float4>();
    float4* gradient = buffers_.gradientSums.host<float4>() + buffers_.firstNode;
    forEachGridRow(dimension_, settings_.layout.size, [&](auto dim, int64_t row, math::int4 first) {
      float4 squares{};
      forEachInRow(settings_.layout.size, first, [=, &squares, settings = settings_](math::int4 node) {
        squares += math::diffuseNode(&settings, nodes, dim, node, gradient);
      });
      sums[row] = squares;
    });
    buffers_.results.host<math::TermResult>()[resultIndex] =
        math::diffusionResult(&settings_, std::accumulate(sums, sums + sumCount_, float4{}));
  }

  opencl::Queue* queue_;
  int dimension_;
  TermBuffers buffers_;
  math::DiffusionSettings settings_{};
  int64_t sumCount_ = 0;  // one for each group, or natively for each row
  Buffer sums_;
  opencl::Kernel measure_, finish_;
};

}  // namespace

Metric diffusionPenalty(const ComponentKeys& keys) {
  const auto transform = keys.map.get<std::string>("Transform", "");
  if (transform != "DiffeomorphicTransform" && !transform.ends_with("BSplineTransform")) {
    keys.map.reject("Transform", R"(has no grid for the Metric TransformDiffusionPenalty. Use )"
                                 R"("DiffeomorphicTransform" or "BSplineTransform", or drop the penalty.)");
  }
  return {.makeTerm = [](const TermInputs& inputs) { return std::make_unique<DiffusionTerm>(inputs); },
          .isPenalty = true,
          .usesSampler = false};
}

}  // namespace warpix
