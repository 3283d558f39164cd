#pragma once

#include "Components/Metrics/RigidityMath.h"
#include "Components/Metrics/Term.h"

namespace warpix {

// The rigidity penalty of one level, with its rigidities on the back end.
struct RigiditySetup {
  math::RigiditySettings settings{};
  int dimension = 0;
  Buffer fixedRigidity{}, movingRigidity{};  // as in math::RigidityData
};

opencl::ProgramSource rigidityProgram(int dimension);

std::unique_ptr<Term> makeRigidityTerm(Backend& backend, const RigiditySetup& setup,
                                       const TermBuffers& buffers);

}  // namespace warpix
