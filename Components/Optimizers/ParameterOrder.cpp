#include "Components/Optimizers/ParameterOrder.h"

namespace warpix {
namespace {

LinearKind kindOf(int parametrisation, bool hasOnlyTranslation) {
  if (hasOnlyTranslation) return LinearKind::Translation;
  if (parametrisation == math::ParametersAreEuler) return LinearKind::Euler;
  return parametrisation > math::ParametersAreEuler ? LinearKind::Similarity : LinearKind::Affine;
}

// A stack has its frames one after another, and a B-spline its axes.
std::vector<Slot> slotsIn(const Basis& basis, int dimension) {
  if (!basis.slots.empty()) return basis.slots;
  const auto frames = static_cast<int>(basis.layers.kind == Layers::Kind::Stack ? basis.layers.count : 1);
  const auto nodes = static_cast<int>(std::ssize(basis.start) / frames);
  std::vector<Slot> ofFrame;
  if (basis.order == 0) {
    ofFrame = slotsOf(kindOf(basis.parametrisation, basis.parameterCount == int64_t{frames} * dimension),
                      dimension);
  } else {
    for (int lane = 0; lane < basis.parameterCount / std::ssize(basis.start); ++lane) {
      for (int node = 0; node < nodes; ++node) ofFrame.push_back({node, lane});
    }
  }
  std::vector<Slot> slots;
  for (int frame = 0; frame < frames; ++frame) {
    for (const Slot& slot : ofFrame) slots.push_back({frame * nodes + slot.node, slot.lane});
  }
  return slots;
}

}  // namespace

ParameterOrder::ParameterOrder(const Basis& basis, int dimension)
    : slots_(slotsIn(basis, dimension)),
      start_(slots_.size()),
      scales_(slots_.size()),
      offsets_(Eigen::VectorXd::Zero(std::ssize(slots_))) {
  for (Eigen::Index i = 0; i < start_.size(); ++i) {
    const auto [node, lane] = slots_[i];
    const bool translates = basis.order == 0 && node == math::TranslationNode;
    if (!basis.offsets.empty())
      offsets_[i] = translates ? basis.startTranslation[lane] : basis.offsets[node][lane];
    start_[i] = basis.start[node][lane] + offsets_[i];
    const double step = basis.stepScales.empty() ? 1 : basis.stepScales[node][lane];
    scales_[i] = 1 / std::max(step * step, 1e-100);
  }
}

void ParameterOrder::toNodes(const Eigen::VectorXd& parameters, std::span<math::float4> nodes) const {
  for (Eigen::Index i = 0; i < parameters.size(); ++i)
    nodes[slots_[i].node][slots_[i].lane] = static_cast<float>(parameters[i] - offsets_[i]);
}

}  // namespace warpix
