#include "Testing/Unit/Components/Registrations/TestStage.h"

#include <cmath>

#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

double widthOf(const Geometry& grid) {
  return std::pow(std::abs(determinantOf(indexToWorld(grid).linear)) * static_cast<double>(grid.voxelCount()),
                  1.0 / grid.dimension);
}

std::vector<Geometry> gridsOf(const MoreInputs& more) {
  std::vector<Geometry> grids(more.images.size());
  std::ranges::transform(more.images, grids.begin(), &Image::geometry);
  return grids;
}

// About as large as the scene, and around the same point.
Geometry gridOver(RandomTransforms& random, const Geometry& scene) {
  Geometry grid =
      random.geometry(scene.dimension, scene.dimension == 2 ? 20 : 9, scene.dimension == 2 ? 30 : 14);
  for (int axis = 0; axis < scene.dimension; ++axis)
    grid.spacing[axis] = random.uniform(1, 1.2) * widthOf(scene) / static_cast<double>(grid.size[axis]);
  const Vector shift = centreOf(scene) - centreOf(grid);
  for (int axis = 0; axis < scene.dimension; ++axis) grid.origin[axis] += shift[axis];
  return grid;
}

}  // namespace

ReferenceImage noiseImage(RandomTransforms& random, const Geometry& grid) {
  return {grid, [&](const Vector& /*index*/) { return static_cast<float>(random.uniform(-1, 1)); }};
}

Mask ballMask(RandomTransforms& random, const Geometry& scene) {
  const Geometry grid = gridOver(random, scene);
  const AffineMap toWorld = indexToWorld(grid);
  const double radius = 0.45 * widthOf(scene);
  const Vector centre = centreOf(scene) + random.vector(scene.dimension, radius / 8);
  const auto isInside = [&](const Vector& index) {
    return (toWorld(index) - centre).norm() < radius ? 1 : 0;
  };
  return Mask(ReferenceImage(grid, isInside).toImage());
}

StageInputs imagePair(RandomTransforms& random, const Geometry& fixed) {
  const AffineMap toPattern =
      AffineMap{Matrix::Identity() * 7 / widthOf(fixed)}.after(AffineMap::shift(-centreOf(fixed)));
  const auto view = [&](const Geometry& grid, double level, double contrast) {
    const AffineMap fromIndex = toPattern.after(indexToWorld(grid));
    const auto valueAt = [&](const Vector& index) {
      const Vector at = fromIndex(index);
      return level +
             contrast * (std::sin(at[0] + at[2] / 2) + std::cos(at[1] - at[2]) + random.uniform(0, 0.3));
    };
    return ReferenceImage(grid, valueAt).toImage();
  };
  return {.fixed = view(fixed, 300, 100), .moving = view(gridOver(random, fixed), 280, 120)};
}

std::vector<Vector> drawAll(const Sampler& sampler, const math::SampleSet& set, const Geometry& grid,
                            const std::optional<Mask>& mask) {
  const StoredMask stored(nativeBackend(), mask);
  const math::MaskPlacement placement = stored.placement(indexToWorld(grid));
  std::vector<Vector> indices;
  for (int64_t i = 0; i < set.count; ++i) {
    math::float4 index;
    if (math::drawSample(&set, sampler.listedVoxels().data(), stored.pixels().host<uint8_t>(), &placement,
                         grid.dimension, i, &index)) {
      indices.push_back(toVector(index));
    }
  }
  return indices;
}

ParameterMap stageKeys(const std::string& entries) {
  ParameterMap keys = keysOf(entries);
  const auto fill = [&](const char* key, const auto& value) {
    if (!keys.has(key)) keys.set(key, value);
  };
  fill("NumberOfResolutions", 1);
  fill("ImagePyramidSchedule", std::vector{0, 0, 0});
  fill("Metric", "AdvancedMeanSquares");
  fill("Transform", "TranslationTransform");
  fill("Optimizer", "AdaptiveStochasticGradientDescent");
  fill("ImageSampler", "Random");
  fill("NumberOfSpatialSamples", 500);
  fill("RequiredRatioOfValidSamples", 0.1);
  fill("ErodeMask", false);
  fill("AutomaticScalesEstimation", true);
  fill("FinalGridSpacingInVoxels", 5.3);
  if (keys.count("Metric") > 1) fill("Registration", "MultiMetricMultiResolutionRegistration");
  return keys;
}

TestStage::TestStage(Backend& backend, const std::string& entries, StageInputs stageInputs)
    : keys(stageKeys(entries)),
      inputs(std::move(stageInputs)),
      plan(keys, inputs.fixed.geometry(), inputs.moving.geometry(), log,
           {gridsOf(inputs.moreFixed), gridsOf(inputs.moreMoving)}),
      images(nativeBackend()),
      context{backend, plan, inputs, images, DeviceChain(inputs.initial), {}} {
  inputs.combination = plan.combination;
  if (!context.initial.nodes().empty()) context.initialNodes = backend.upload(context.initial.nodes());
  plan.model->beginStage(inputs, log);
  basis = plan.model->beginLevel(0);
  level.emplace(context, 0, basis);
}

Parameters TestStage::displace(uint32_t seed) {
  RandomTransforms random(seed);
  const Geometry& fixed = inputs.fixed.geometry();
  Parameters parameters = basis.start;
  for (size_t node = 0; node < parameters.size(); ++node) {
    parameters[node] = toFloat4(random.vector(basis.order == 0 ? 3 : fixed.dimension, widthOf(fixed) / 20));
    if (basis.order == 0) parameters[node] *= basis.stepScales[node];
  }
  plan.model->setParameters(parameters);
  level->cost().stepper().setParameters(parameters);
  return parameters;
}

CostFunction::Evaluation TestStage::evaluate() {
  return level->cost().evaluate([](const Sampler& sampler) { return sampler.set(0); });
}

}  // namespace warpix::testing
