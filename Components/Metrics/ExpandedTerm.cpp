#include "Components/Metrics/ExpandedTerm.h"

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Metrics/Expansion.cl.h"
#include "Components/Models/Modes.h"

namespace warpix {
namespace {

using math::float4;

math::Expansion expansionOf(const Basis& basis) {
  const auto parameterNodes = static_cast<int>(basis.start.size());
  const Modes* modes = basis.modes.get();
  if (modes == nullptr)
    return {math::ExpandsForm, basis.parametrisation, parameterNodes, parameterNodes, 0, 1, 1, 0};
  const int kind = !modes->response.empty() ? math::ExpandsTargets
                   : modes->normalises      ? math::ExpandsShares
                                            : math::ExpandsWeights;
  return {kind,
          0,
          parameterNodes,
          static_cast<int>(modes->rest().size()),
          math::FirstAmplitude,
          modes->block,
          1 / modes->shape().perReach,
          0};
}

class ExpandedTerm final : public Term {
 public:
  ExpandedTerm(Backend& backend, const Basis& basis, const TermBuffers& buffers, const TermMaker& makeInner)
      : backend_(backend),
        plan_(expansionOf(basis)),
        outer_(buffers),
        inner_(buffers),
        expand_(backend, expansionProgram()),
        contract_(backend, expansionProgram()) {
    inner_.parameters = backend.upload(basis.modes ? basis.modes->table : basis.start);
    inner_.firstNode = 0;
    inner_.nodeCount = plan_.nodes;
    inner_.gradientSums =
        backend.zeros(inner_.nodeCount * inner_.copies * 4 * (expand_ ? sizeof(int64_t) : sizeof(float)));
    if (basis.modes) rest_ = backend.upload(basis.modes->rest());
    if (plan_.kind == math::ExpandsTargets) response_ = backend.upload(basis.modes->response);
    expand();  // a dense metric looks at the start while it is made
    term_ = makeInner(inner_);
  }

  void foresee(int count, const std::function<math::SampleSet(int)>& setAt) override {
    term_->foresee(count, setAt);
  }

  void evaluate(const math::SampleSet& samples, int resultIndex, Wanted wanted) override {
    expand();
    term_->evaluate(samples, resultIndex, wanted);
    if (wanted == Wanted::ValueAndGradient) contract(resultIndex);
  }

 private:
  math::ExpansionData hostData() const {
    return {outer_.parameters.host<float4>(), rest_.host<float4>(), response_.host<float>()};
  }

  void forEachNode(int count, const auto& visit) const {
    parallelFor(count, ceilDiv(1 << 14, plan_.nodes), [&](int64_t begin, int64_t end) {
      withFastInstructions([&] {
        for (auto node = static_cast<int>(begin); node < end; ++node) visit(node);
      });
    });
  }

  void expand() {
    if (expand_) {
      expand_.set("plan"_arg = plan_, "parameters"_arg = outer_.parameters, "rest"_arg = rest_,
                  "response"_arg = response_, "nodes"_arg = inner_.parameters,
                  "sums"_arg = inner_.gradientSums);
      return expand_.launchItems(plan_.nodes, itemsPerGroup);
    }
    const math::ExpansionData data = hostData();
    float4* nodes = inner_.parameters.host<float4>() + plan_.firstNode;
    forEachNode(plan_.nodes, [&](int node) { nodes[node] = math::expandedNode(&plan_, &data, node); });
    backend_.zero(inner_.gradientSums);
  }

  void contract(int resultIndex) {
    if (contract_) {
      contract_.set("plan"_arg = plan_, "parameters"_arg = outer_.parameters, "rest"_arg = rest_,
                    "response"_arg = response_, "sums"_arg = inner_.gradientSums,
                    "gradient"_arg = outer_.gradientSums, "firstNode"_arg = outer_.firstNode,
                    "results"_arg = outer_.results, "resultIndex"_arg = resultIndex);
      return contract_.launchItems(plan_.parameterNodes, itemsPerGroup);
    }
    auto* sums = inner_.gradientSums.host<float4>();
    for (int64_t copy = 1; copy < inner_.copies; ++copy) {
      for (int node = 0; node < plan_.nodes; ++node) sums[node] += sums[copy * plan_.nodes + node];
    }
    const math::ExpansionData data = hostData();
    float4* gradient = outer_.gradientSums.host<float4>() + outer_.firstNode;
    forEachNode(plan_.parameterNodes,
                [&](int node) { gradient[node] += math::contractedNode(&plan_, &data, sums, node); });
    outer_.results.host<math::TermResult>()[resultIndex].gradientUnit *= plan_.unitFactor;
  }

  static constexpr size_t itemsPerGroup = 32;  // the nodes are few, and each has a long loop

  Backend& backend_;
  math::Expansion plan_;
  TermBuffers outer_, inner_;  // on a device each has one copy of the gradient
  Buffer rest_, response_;
  kernels::ExpandParameters expand_;
  kernels::ContractGradient contract_;
  std::unique_ptr<Term> term_;
};

}  // namespace

opencl::ProgramSource expansionProgram() { return programWith({"Components/Metrics/Expansion.cl"}); }

std::unique_ptr<Term> makeExpandedTerm(Backend& backend, const Basis& basis, const TermBuffers& buffers,
                                       const TermMaker& makeInner) {
  return std::make_unique<ExpandedTerm>(backend, basis, buffers, makeInner);
}

}  // namespace warpix
