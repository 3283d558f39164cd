#pragma once

// Serves any metric with a transform whose parameters its kernels cannot read: a form of FormMath.h, or
// modes. The metric gets nodes and a gradient of its own, with a step before and after it.

#include "Components/Metrics/Metric.h"

namespace warpix {

// Terms on a series expand their layers themselves, and those of projections take differences on the host.
inline bool needsExpansion(const TransformModel& model, const Metric& metric) {
  return (model.order() == math::ModeBasis || math::isForm(model.parametrisation())) && !model.layering() &&
         !metric.comparesProjections;
}

opencl::ProgramSource expansionProgram();

using TermMaker = std::function<std::unique_ptr<Term>(const TermBuffers&)>;
std::unique_ptr<Term> makeExpandedTerm(Backend& backend, const Basis& basis, const TermBuffers& buffers,
                                       const TermMaker& makeInner);

}  // namespace warpix
