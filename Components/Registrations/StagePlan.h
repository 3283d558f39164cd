#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "Components/Factory/Factory.h"
#include "Components/Filters/Conversion.h"
#include "Components/Registrations/ResultImage.h"

namespace warpix {

// One metric at one level, with the components that serve it.
struct TermPlan {
  int number;
  Metric metric;
  Interpolator interpolator;
  int fixedPyramid, movingPyramid, sampler;  // positions in the plan's lists
  float requiredShare;                       // of the samples that must be valid
  Vector derivativeScales;
  bool scalesAlongImageAxes;
  std::optional<SamplerSettings> exactSampler;
  int exactInterval;
  // With features: the spline orders of the images from number 1 on.
  std::vector<int> moreFixedOrders{}, moreMovingOrders{};
};

// Which kind of derivative the metric reads from the moving image.
inline int derivativeKindOf(const TermPlan& term) {
  if (term.metric.followsEdges) return math::EdgeDerivatives;
  return term.interpolator.takesDifferences ? math::CentralDerivatives : math::SplineDerivatives;
}

struct LevelPlan {
  std::vector<TermPlan> terms;
  TermWeights weights;
  std::vector<SamplerSettings> samplers;
  Optimizer optimizer;
  std::vector<bool> erodesFixedMask, erodesMovingMask;  // by the mask's number
  bool writesPyramids, writesResult, writesResultEachIteration;
};

// The grids of the images from number 1 on.
struct MoreGrids {
  std::vector<Geometry> fixed{}, moving{};
};

// A parameter file, read and checked before any pixel is. It refers to the keys, which must outlive it.
struct StagePlan {
  StagePlan(const ParameterMap& stageKeys, const Geometry& fixed, const Geometry& moving, Log& log,
            const MoreGrids& more = {});

  // Of a term's fixed image, and what the term takes of that in an iteration. Masks are left out of account.
  Index sizeAt(int level, const TermPlan& term, const Geometry& fixed) const;
  int64_t samplesAt(int level, const TermPlan& term, const Geometry& fixed) const;
  bool drawsFromMask() const;  // whether a sampler lists the fixed mask's voxels
  const std::vector<Pyramid>& pyramidsOf(Side side) const {
    return side == Side::Fixed ? fixedPyramids : movingPyramids;
  }

  const ParameterMap& keys;
  RegistrationKind kind;
  Combination combination;
  std::string fixedInternalType, movingInternalType;
  uint64_t seed;
  std::unique_ptr<TransformModel> model;
  // Each is of the image of its number, or else of the first.
  std::vector<Pyramid> fixedPyramids, movingPyramids;
  std::vector<LevelPlan> levels;
  std::vector<int> metricsOfTerms;  // see spreadMetrics(); empty if the terms are those of the keys
  ResultImage result;
  bool writesResult, writesTransform, writesIterationInfo, writesTransformEachLevel,
      writesTransformEachIteration;
  std::string itkTransformEnding;  // with its dot; empty: no ITK files
  bool writesItkComposite, keepsBetterStart;
  int rivalLevels = 0;    // the first so many are fitted twice; see Rivalry.h
  bool isSeries = false;  // see SeriesRules.h
};

inline Fractions fractionsOf(const std::string& internalType) {
  return isInteger(pixelTypeNamed(internalType).value_or(PixelType::Float32)) ? Fractions::Drop
                                                                              : Fractions::Keep;
}

}  // namespace warpix
