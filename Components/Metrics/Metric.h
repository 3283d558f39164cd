#pragma once

#include <functional>

#include "Components/Filters/Statistics.h"
#include "Components/Keys/ComponentKeys.h"
#include "Components/Metrics/Term.h"
#include "Components/Models/TransformModel.h"

namespace warpix {

struct Interpolator;
struct MeshKeys;

// What a term leaves to its own at the stage's later levels.
struct Carried {
  Vector extremes = Vector::Zero();
  double divisor = 1;  // of its values
};

struct TermInputs {
  Backend& backend;
  const LevelSetup& setup;
  const TermBuffers& buffers;
  ValueRange fixed, moving;  // of the level's images within their masks; empty for a penalty
  const Basis& basis;
  const StageInputs& stage;
  int imageNumber = 0;
  // For projections.
  const Interpolator* interpolator = nullptr;
  Geometry movingGrid{};
  Carried* carried = nullptr;
};

// An image file that a key names.
struct NamedImage {
  std::string key, path;
  std::string (*warningOf)(const Image&) = nullptr;  // gives nothing for an image that is fine
};

// Whether a metric can be evaluated frame by frame.
enum class OnSeries { Never, Also, Only };

enum class OfTransform { Nothing, Linear, Grid, FirstDerivatives, SecondDerivatives, CubicSpline };

// A metric with the keys of one level read.
struct Metric {
  std::function<std::unique_ptr<Term>(const TermInputs&)> makeTerm;
  bool isPenalty = false;                 // reads neither the fixed nor the moving image
  std::vector<NamedImage> namedImages{};  // for StageInputs
  std::string warning{};
  OnSeries onSeries = isPenalty ? OnSeries::Never : OnSeries::Also;
  bool followsEdges = false;                 // of a label, in place of the interpolator's derivative
  std::vector<std::string> detailColumns{};  // the names of its result's details in the log
  bool usesSampler = true;                   // or else it takes every voxel, or every node
  OfTransform needs = OfTransform::Nothing;
  bool comparesValues = false;  // themselves, so a flat region still draws its partner onto it
  bool invertsInitial = false;  // if it is the only metric
  bool hasOwnKernels = false;   // although it has a sampler
  bool followsPoints = false;
  bool comparesProjections = false;  // of the moving image, with the fixed one
  bool comparesFeatures = false;     // all of a sample's fixed values with all its moving ones
  TermPrograms programs{};           // that its terms will ask a device for
  std::shared_ptr<const MeshKeys> meshes{};
};

Metric meanSquaresMetric(const ComponentKeys& keys);
Metric correlationMetric(const ComponentKeys& keys);
Metric mutualInformationMetric(const ComponentKeys& keys);
Metric normalizedInformationMetric(const ComponentKeys& keys);
Metric localCorrelationMetric(const ComponentKeys& keys);
Metric selfSimilarityMetric(const ComponentKeys& keys);
Metric kappaMetric(const ComponentKeys& keys);
Metric tissueVolumeMetric(const ComponentKeys& keys);
Metric gradientCorrelationMetric(const ComponentKeys& keys);
Metric gradientDifferenceMetric(const ComponentKeys& keys);
Metric patternIntensityMetric(const ComponentKeys& keys);
Metric graphInformationMetric(const ComponentKeys& keys);
Metric correspondingPointsMetric(const ComponentKeys& keys);
Metric statisticalShapePenalty(const ComponentKeys& keys);
Metric missingStructurePenalty(const ComponentKeys& keys);
Metric polydataDummyPenalty(const ComponentKeys& keys);
Metric displacementMagnitudePenalty(const ComponentKeys& keys);
Metric bendingEnergyPenalty(const ComponentKeys& keys);
Metric diffusionPenalty(const ComponentKeys& keys);
Metric rigidityPenalty(const ComponentKeys& keys);
Metric distancePreservingPenalty(const ComponentKeys& keys);
Metric varianceOverLastDimensionMetric(const ComponentKeys& keys);
Metric pcaMetric(const ComponentKeys& keys);
Metric pcaMetric2(const ComponentKeys& keys);
Metric pairwiseCorrelationMetric(const ComponentKeys& keys);

// DisplacementMagnitudePenalty's term, where the setup is a series.
std::unique_ptr<Term> makeDisplacementTermOnSeries(const TermInputs& inputs);

}  // namespace warpix
