#pragma once

#include <functional>
#include <vector>

#include "Components/Metrics/NativeBlocks.h"

namespace warpix {

// One iteration's samples lie too far apart to share a cache line, so a core mostly waits for memory. But the
// fixed image's values do not depend on the transform. Those of many iterations are read together, place by
// place, and each line is then fetched once for all.
class ForeseenSamples {
 public:
  // The next sets, which are alike but for their random numbers.
  void expect(int count, const std::function<math::SampleSet(int)>& setAt);

  // Null unless the set is the next of those, and reading ahead pays. Valid until the next call.
  const float* fixedValuesOf(const BlockContext& context, const math::SampleSet& set);

 private:
  std::vector<math::SampleSet> sets_;
  int64_t next_ = 0;
  int64_t firstRead_ = 0, endRead_ = 0;  // the sets that have their values
  std::vector<float> values_;
};

}  // namespace warpix
