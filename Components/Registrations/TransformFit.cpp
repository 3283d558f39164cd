#include "Components/Registrations/TransformFit.h"

#include "Components/Factory/Catalogue.h"

namespace warpix {

void checkTransformFor(const StagePlan& plan, const TermPlan& term) {
  const TransformModel& model = *plan.model;
  const auto require = [&](bool holds, const char* key, const char* problem, const char* remedy) {
    if (holds) return;
    plan.keys.reject(key, "{} the Metric {}. Use {}, or drop the penalty.", problem,
                     chosenName(plan.keys, "Metric", term.number), remedy);
  };
  const bool hasGrid = model.order() > 0 && model.layering() != Layers::Kind::Stack;
  if (term.metric.needs == OfTransform::Grid || term.metric.needs == OfTransform::CubicSpline)
    require(!model.slidingLabelsFile(), "Transform", "has a grid for each label, which does not suit",
            R"("BSplineTransform")");
  switch (term.metric.needs) {
    case OfTransform::Nothing:
      return;
    case OfTransform::Linear:
      if (model.order() == 0 && !model.layering()) return;
      plan.keys.reject("Transform",
                       R"(does not suit the straight rays of the Metric {}. Use "EulerTransform".)",
                       chosenName(plan.keys, "Metric", term.number));
    case OfTransform::Grid:
      return require(hasGrid, "Transform", "has no grid for",
                     R"("DiffeomorphicTransform" or "BSplineTransform")");
    case OfTransform::FirstDerivatives:
      if (model.order() != math::ModeBasis) return;
      plan.keys.reject("Transform", R"(has no Jacobian for the Metric {}. Use "BSplineTransform".)",
                       chosenName(plan.keys, "Metric", term.number));
    case OfTransform::SecondDerivatives:
      require(model.order() != math::ModeBasis, "Transform", "has no second derivative for",
              R"("BSplineTransform")");
      if (model.isField()) {
        plan.keys.reject(
            "Metric",
            R"(needs second derivatives, which a DiffeomorphicTransform lacks. Use "TransformDiffusionPenalty".)");
      }
      return require(model.order() != 1, "BSplineTransformSplineOrder", "has no second derivative for",
                     "order 2 or 3");
    case OfTransform::CubicSpline:
      require(hasGrid && !model.isField(), "Transform", "does not suit", R"("BSplineTransform")");
      require(model.order() == 3, "BSplineTransformSplineOrder", "does not suit", "order 3");
      require(model.layering() != Layers::Kind::Cyclic, "UseCyclicTransform", "does not suit", R"("false")");
  }
}

void checkTransformFor(const StagePlan& plan, const Optimizer& optimizer) {
  if (optimizer.takesStepsBack && plan.model->isField())
    plan.keys.reject("Optimizer", R"(takes steps back, which a DiffeomorphicTransform cannot. Use "Adam".)");
}

}  // namespace warpix
