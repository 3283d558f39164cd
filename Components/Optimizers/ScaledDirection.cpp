#include "Components/Optimizers/ScaledDirection.h"

#include "Common/Base/Parallel.h"
#include "Components/Optimizers/RegularStepMath.h"

namespace warpix {

using math::float4;

ScaledDirection::ScaledDirection(Stepper& stepper, int places)
    : backend_(stepper.backend()),
      shared_(stepper.buffers()),
      nodeCount_(stepper.nodeCount()),
      parts_(std::min<int64_t>(ceilDiv(nodeCount_, backend_.queue() != nullptr ? 128 : 4096), 256)),
      places_(places),
      direction_(backend_.zeros(nodeCount_ * sizeof(float4))),
      sums_(backend_.zeros(places * parts_ * sizeof(float4))),
      kernel_(backend_, program()) {
  if (!kernel_) return;
  kernel_.set("nodeCount"_arg = nodeCount_, "stepStates"_arg = shared_.states,
              "scaledGradient"_arg = shared_.scaledGradient, "scales"_arg = shared_.scales,
              "direction"_arg = direction_, "sums"_arg = sums_);
}

opencl::ProgramSource ScaledDirection::program() {
  return programWith({"Components/Optimizers/RegularStep.cl"});
}

void ScaledDirection::turn(int slot, int place) {
  if (kernel_)
    return kernel_.set("slot"_arg = slot, "place"_arg = place).launchGroups(parts_, kernel_.groupSize());
  if (shared_.states.host<math::StepState>()[slot].isStopped != 0) return;
  forEachShare([&](int64_t part, math::NodeShare share) {
    sums_.host<float4>()[place * parts_ + part] =
        math::turnDirection(share, shared_.scaledGradient.host<float4>(), shared_.scales.host<float4>(),
                            direction_.host<float4>());
  });
}

std::vector<float4> ScaledDirection::readSums() const {
  const std::vector<float4> all = backend_.download<float4>(sums_, places_ * parts_);
  std::vector<float4> totals(places_);
  for (size_t i = 0; i < all.size(); ++i) totals[i / parts_] += all[i];
  return totals;
}

void ScaledDirection::forEachShare(const std::function<void(int64_t, math::NodeShare)>& body) const {
  parallelFor(parts_, 1, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part)
      body(part, {partStart(nodeCount_, parts_, part), partStart(nodeCount_, parts_, part + 1), 1});
  });
}

}  // namespace warpix
