#pragma once

#include <string>
#include <string_view>

#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct SubTransform {
  std::string file;  // as the combination's own file is to name it
  TransformChain chain;
};

// T(x) = x + sum of w_i (T_i(x) - x). If it normalises, the weights are first divided by their sum.
class WeightedCombination final : public TransformBase {
 public:
  static constexpr std::string_view name = "WeightedCombinationTransform";

  WeightedCombination(int dimension, std::vector<SubTransform> parts, std::vector<double> weights,
                      bool normalises);

  // As in elastix, a sum that is to divide must be positive.
  static bool canNormalise(const std::vector<double>& weights);

  Vector map(const Vector& point) const override;
  Matrix spatialJacobian(const Vector& point) const override;
  std::optional<AffineMap> affine() const override { return plain_ ? plain_->affine() : std::nullopt; }
  std::vector<double> parameters() const override { return weights_; }
  void writeKeys(ParameterMap& keys) const override;

  int dimension() const { return dimension_; }
  const std::vector<SubTransform>& parts() const { return parts_; }
  double shareOf(size_t part) const { return weights_[part] / divisor_; }
  // The AffineTransform that it equals, if all parts are linear.
  const std::shared_ptr<const TransformBase>& plain() const { return plain_; }

 private:
  int dimension_;
  std::vector<SubTransform> parts_;
  std::vector<double> weights_;
  bool normalises_;
  double divisor_;
  std::shared_ptr<const TransformBase> plain_;
};

inline const WeightedCombination* asCombination(const TransformBase& transform) {
  return dynamic_cast<const WeightedCombination*>(&transform);
}

// The same map, with added links in place of each combination whose grids are all reached through linear maps
// alone. The back ends can evaluate those, and only the host a combination.
TransformChain unfolded(const TransformChain& chain);

// The number of links up to the last combination that is not linear; 0 if there is none.
size_t lengthThroughLastCombination(const TransformChain& chain);

}  // namespace warpix
