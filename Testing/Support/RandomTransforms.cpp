#include "Testing/Support/RandomTransforms.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "Common/IO/ImageFile.h"
#include "Common/IO/TextFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix::testing {
namespace {

double widthOf(const Geometry& scene) {
  double sum = 0;
  for (int axis = 0; axis < scene.dimension; ++axis)
    sum += static_cast<double>(scene.size[axis]) * scene.spacing[axis];
  return sum / scene.dimension;
}

void setDirection(Geometry& geometry, const Matrix& direction) {
  for (int row = 0; row < spaceAxes; ++row) {
    for (int axis = 0; axis < spaceAxes; ++axis) geometry.direction[row][axis] = direction(row, axis);
  }
}

Image blankField(const Geometry& geometry) {
  return Image({.geometry = geometry, .channels = geometry.dimension});
}

}  // namespace

// The standard distributions differ between libraries, and the engine does not.
double RandomTransforms::uniform(double low, double high) {
  return low + (high - low) * std::ldexp(static_cast<double>(engine_()), -32);
}

int RandomTransforms::integer(int first, int last) {
  return first + static_cast<int>(engine_() % (last - first + 1));
}

Vector RandomTransforms::vector(int dimension, double reach) {
  Vector result = Vector::Zero();
  for (int axis = 0; axis < dimension; ++axis) result[axis] = uniform(-reach, reach);
  return result;
}

Matrix RandomTransforms::direction(int dimension) {
  const EulerTransform turn(std::min(dimension, 3), vector(3, std::numbers::pi), Vector::Zero(),
                            Vector::Zero());
  Matrix matrix = turn.spatialJacobian(Vector::Zero());
  if (integer(0, 1) == 1) matrix.col(integer(0, dimension - 1)) *= -1;
  return matrix;
}

Geometry RandomTransforms::geometry(int dimension, int minSize, int maxSize) {
  Geometry result{.dimension = dimension};
  for (int axis = 0; axis < dimension; ++axis) {
    result.size[axis] = integer(minSize, maxSize);
    result.spacing[axis] = uniform(0.6, 2.5);
    result.origin[axis] = uniform(-2000, 2000);
  }
  setDirection(result, direction(dimension));
  return result;
}

Vector RandomTransforms::pointIn(const Geometry& scene, double margin) {
  Vector index = Vector::Zero();
  for (int axis = 0; axis < scene.dimension; ++axis) {
    index[axis] = uniform(-margin, 1 + margin) * static_cast<double>(scene.size[axis] - 1);
  }
  return indexToWorld(scene)(index);
}

Geometry RandomTransforms::gridOver(const Geometry& scene, int borderNodes) {
  Geometry grid{.dimension = scene.dimension};
  for (int axis = 0; axis < scene.dimension; ++axis) {
    const int cells = integer(3, 6);
    grid.size[axis] = cells + borderNodes;
    grid.spacing[axis] = widthOf(scene) * uniform(1, 1.4) / cells;
  }
  setDirection(grid, direction(scene.dimension));
  const Vector origin = centreOf(scene) - centreOf(grid) + vector(scene.dimension, 0.05 * widthOf(scene));
  std::copy_n(origin.data(), scene.dimension, grid.origin.begin());
  return grid;
}

RandomTransforms::Pointer RandomTransforms::translation(const Geometry& scene) {
  return std::make_shared<TranslationTransform>(scene.dimension,
                                                vector(scene.dimension, 0.05 * widthOf(scene)));
}

RandomTransforms::Pointer RandomTransforms::euler(const Geometry& scene) {
  const Vector angles = vector(EulerTransform::angleCount(scene.dimension), 0.2);
  const Vector shift = vector(scene.dimension, 0.05 * widthOf(scene));
  const Vector centre = pointIn(scene);
  return std::make_shared<EulerTransform>(scene.dimension, angles, shift, centre, integer(0, 1) == 1);
}

RandomTransforms::Pointer RandomTransforms::affine(const Geometry& scene) {
  Matrix matrix = Matrix::Identity();
  for (int axis = 0; axis < scene.dimension; ++axis) matrix.col(axis) += vector(scene.dimension, 0.1);
  const Vector shift = vector(scene.dimension, 0.05 * widthOf(scene));
  return std::make_shared<AffineTransform>(scene.dimension, matrix, shift, pointIn(scene));
}

RandomTransforms::Pointer RandomTransforms::bspline(const Geometry& scene, int order) {
  DisplacementGrid grid{gridOver(scene, order), order};
  grid.values.resize(grid.geometry.voxelCount() * scene.dimension);
  const double reach = 0.04 * widthOf(scene);
  for (double& value : grid.values) value = uniform(-reach, reach);
  return std::make_shared<BSplineTransform>(
      integer(0, 1) == 1 ? "BSplineTransform" : "RecursiveBSplineTransform", std::move(grid));
}

RandomTransforms::Pointer RandomTransforms::field(const Geometry& scene, int order) {
  const Image image = blankField(gridOver(scene, 0));
  const double reach = 0.04 * widthOf(scene);
  for (float& value : image.values<float>()) value = static_cast<float>(uniform(-reach, reach));
  return std::make_shared<DeformationFieldTransform>("field.mha", image, order);
}

TransformChain RandomTransforms::chain(const Geometry& scene, int length, bool withFields) {
  TransformChain result;
  for (int link = 0; link < length; ++link) {
    const int kind = integer(0, withFields ? 7 : 5);
    Pointer next;
    if (kind == 0) {
      next = translation(scene);
    } else if (kind <= 2) {
      next = kind == 1 && scene.dimension <= 3 ? euler(scene) : affine(scene);
    } else {
      next = kind <= 5 ? bspline(scene, kind - 2) : field(scene, kind - 6);
    }
    result.links.push_back({next, integer(0, 2) == 0 ? Combination::Add : Combination::Compose});
  }
  return result;
}

std::filesystem::path writeChain(const TransformChain& chain, const Geometry& outputGrid,
                                 const std::filesystem::path& folder) {
  std::filesystem::path path;
  for (size_t stage = 0; stage < chain.links.size(); ++stage) {
    const auto& [transform, combination] = chain.links[stage];
    ParameterMap keys = transformFileKeys(*transform, {outputGrid, path.string(), combination});
    if (keys.has("DeformationFieldFileName")) {
      const Image field = blankField(transform->grid()->geometry);
      std::ranges::copy(transform->grid()->values, field.values<float>().begin());
      const std::filesystem::path fieldPath = folder / fmt::format("field{}.mha", stage);
      writeImage(field, fieldPath);
      keys.set("DeformationFieldFileName", fieldPath.string());
    }
    keys.set("ResampleInterpolator", "FinalBSplineInterpolator");
    keys.set("Resampler", "DefaultResampler");
    keys.set("ResultImageFormat", "mha");
    keys.set("ResultImagePixelType", "float");
    path = folder / fmt::format("TransformParameters.{}.txt", stage);
    writeTextFile(path, formatParameters(keys));
  }
  return path;
}

}  // namespace warpix::testing
