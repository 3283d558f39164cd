#pragma once

#include "Components/Metrics/Term.h"

namespace warpix {

// Takes the place of a sampled term's measuring, for a metric whose samples depend on each other. The term
// then finishes the metric and scatters the samples as usual.
class SetMeasurer {
 public:
  struct Measured {
    Buffer samples;   // a math::Sample for each of the set
    Buffer partials;  // math::PartialSum, at most math::MaxPartialSums
    int partialCount = 0;
  };

  virtual ~SetMeasurer() = default;

  // The buffers last until the next call. On a device this only enqueues the work.
  virtual Measured measure(const math::SampleSet& set, Term::Wanted wanted) = 0;
};

}  // namespace warpix
