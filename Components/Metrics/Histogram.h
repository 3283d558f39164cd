#pragma once

#include "Components/Filters/Statistics.h"
#include "Components/Keys/ComponentKeys.h"
#include "Components/Metrics/HistogramMath.h"

namespace warpix {

// The settings of a joint histogram.
class HistogramKeys {
 public:
  explicit HistogramKeys(const ComponentKeys& keys);

  math::JointHistogram layOut(const ValueRange& fixed, const ValueRange& moving) const;

 private:
  struct Axis {
    int bins, order;
    double marginRatio;
  };

  static Axis readAxis(const ComponentKeys& keys, const std::string& side);
  math::HistogramAxis layOut(const Axis& axis, const ValueRange& range) const;

  Axis fixed_, moving_;
};

}  // namespace warpix
