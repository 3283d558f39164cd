// Each direction is minus the gradient, plus beta times the last direction.

#include <algorithm>
#include <array>
#include <cmath>

#include "Components/Optimizers/InverseHessian.h"
#include "Components/Optimizers/LineDescent.h"

namespace warpix {
namespace {

using Eigen::VectorXf;

// With the gradient g, the last one h and the last direction d.
struct Products {
  double gg, hh, gy, dy;  // y = g - h
};

struct BetaRule {
  std::string_view name;
  double (*betaOf)(const Products&);
};

constexpr std::array<BetaRule, 6> betaRules{{
    {"SteepestDescent", [](const Products& /*p*/) { return 0.0; }},
    {"FletcherReeves", [](const Products& p) { return p.gg / p.hh; }},
    {"PolakRibiere", [](const Products& p) { return p.gy / p.hh; }},
    {"DaiYuan", [](const Products& p) { return p.gg / p.dy; }},
    {"HestenesStiefel", [](const Products& p) { return p.gy / p.dy; }},
    {"DaiYuanHestenesStiefel", [](const Products& p) { return std::max(0.0, std::min(p.gg, p.gy) / p.dy); }},
}};

class ConjugateDirections final : public SearchDirections {
 public:
  ConjugateDirections(BetaRule rule, double valueTolerance) : rule_(rule), valueTolerance_(valueTolerance) {}

  // It starts anew where beta is not finite, or would lead uphill.
  VectorXf directionAt(const VectorXf& gradient) override {
    VectorXf direction = -gradient;
    if (lastGradient_.size() > 0) {
      const VectorXf change = gradient - lastGradient_;
      const double beta =
          rule_.betaOf({dotProduct(gradient, gradient), dotProduct(lastGradient_, lastGradient_),
                        dotProduct(gradient, change), dotProduct(lastDirection_, change)});
      const VectorXf conjugate = direction + static_cast<float>(beta) * lastDirection_;
      if (conjugate.allFinite() && dotProduct(conjugate, gradient) < 0) direction = conjugate;
    }
    lastGradient_ = gradient;
    return lastDirection_ = direction;
  }

  double firstStep(double given) const override { return lastStep_ > 0 ? lastStep_ : given; }

  const char* learn(const Lesson& line) override {
    constexpr int mostLevelLines = 10;
    lastStep_ = line.end.step;
    const bool isLevel = 2 * std::abs(line.start.value - line.end.value) <=
                         valueTolerance_ * (std::abs(line.start.value) + std::abs(line.end.value));
    levelLines_ = isLevel ? levelLines_ + 1 : 0;
    return levelLines_ > mostLevelLines ? "Almost no decrease in function value anymore." : "";
  }

 private:
  BetaRule rule_;
  double valueTolerance_, lastStep_ = 0;
  VectorXf lastGradient_, lastDirection_;
  int levelLines_ = 0;  // in a row
};

}  // namespace

Optimizer conjugateGradient(const ComponentKeys& keys) {
  constexpr auto key = "ConjugateGradientType";
  const auto* rule = std::ranges::find(betaRules, keys.get<std::string>(key), &BetaRule::name);
  if (rule == betaRules.end()) {
    std::string names;
    for (const BetaRule& known : betaRules)
      names += fmt::format(R"({}"{}")", names.empty() ? "" : ", ", known.name);
    keys.reject(key, fmt::format("is not a type. Use one of {}.", names));
  }
  return lineOptimizer(keys, [rule, tolerance = keys.within("ValueTolerance", 0.0)] {
    return std::make_unique<ConjugateDirections>(*rule, tolerance);
  });
}

}  // namespace warpix
