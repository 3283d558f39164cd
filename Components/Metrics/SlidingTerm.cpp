#include "Components/Metrics/SlidingTerm.h"

#include "Common/Base/Parallel.h"
#include "Components/Metrics/Sliding.cl.h"
#include "Components/Models/SlidingModel.h"

namespace warpix {
namespace {

using math::float4;

void forEachPoint(const math::SlidingShape& shape, const auto& visit) {
  parallelFor(shape.points, 1024, [&](int64_t begin, int64_t end) {
    for (int64_t point = begin; point < end; ++point) visit(point);
  });
}

void expandNatively(const math::SlidingShape& shape, const math::Matrix3* axes, const float4* parameters,
                    float4* nodes) {
  forEachPoint(shape, [&](int64_t point) {
    math::expandPoint(shape, axes[point], parameters + point, nodes + point);
  });
}

class SlidingTerm final : public Term {
 public:
  SlidingTerm(Backend& backend, const Sliding& sliding, const TermBuffers& buffers,
              const TermMaker& makeInner)
      : shape_{std::ssize(sliding.axes), sliding.labelCount, buffers.copies},
        buffers_(buffers),
        axes_(backend.upload(sliding.axes)),
        nodes_(backend.allocate((buffers.nodeCount + sliding.table.size()) * sizeof(float4))),
        expand_(backend, slidingProgram()),
        contract_(backend, slidingProgram()) {
    backend.write(nodes_, std::as_bytes(std::span(sliding.table)), buffers.nodeCount * sizeof(float4));
    expand();  // a dense metric looks at the start while it is made
    TermBuffers inner = buffers;
    inner.parameters = nodes_;
    term_ = makeInner(inner);
  }

  void foresee(int count, const std::function<math::SampleSet(int)>& setAt) override {
    term_->foresee(count, setAt);
  }

  void evaluate(const math::SampleSet& samples, int resultIndex, Wanted wanted) override {
    expand();
    term_->evaluate(samples, resultIndex, wanted);
    if (wanted == Wanted::ValueAndGradient) contract();
  }

 private:
  void expand() {
    if (!expand_)
      return expandNatively(shape_, axes_.host<math::Matrix3>(), buffers_.parameters.host<float4>(),
                            nodes_.host<float4>());
    expand_.set("shape"_arg = shape_, "axes"_arg = axes_, "parameters"_arg = buffers_.parameters,
                "nodes"_arg = nodes_);
    expand_.launchItems(shape_.points);
  }

  void contract() {
    if (contract_) {
      contract_.set("shape"_arg = shape_, "axes"_arg = axes_, "sums"_arg = buffers_.gradientSums,
                    "firstNode"_arg = buffers_.firstNode);
      return contract_.launchItems(shape_.points);
    }
    float4* sums = buffers_.gradientSums.host<float4>() + buffers_.firstNode;
    forEachPoint(shape_, [&](int64_t point) {
      math::contractPoint(shape_, axes_.host<math::Matrix3>()[point], sums + point);
    });
  }

  math::SlidingShape shape_;
  TermBuffers buffers_;
  Buffer axes_, nodes_;
  kernels::ExpandSliding expand_;
  kernels::ContractSliding contract_;
  std::unique_ptr<Term> term_;
};

}  // namespace

opencl::ProgramSource slidingProgram() { return programWith({"Components/Metrics/Sliding.cl"}); }

std::unique_ptr<Term> makeSlidingTerm(Backend& backend, const Sliding& sliding, const TermBuffers& buffers,
                                      const TermMaker& makeInner) {
  return std::make_unique<SlidingTerm>(backend, sliding, buffers, makeInner);
}

Parameters splineNodesOf(const Sliding& sliding, const Parameters& parameters) {
  Parameters nodes(parameters.size());
  expandNatively({std::ssize(sliding.axes), sliding.labelCount, 1}, sliding.axes.data(), parameters.data(),
                 nodes.data());
  return nodes;
}

}  // namespace warpix
