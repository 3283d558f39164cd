#include "Components/Factory/TransformReaders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "Common/Base/NearestNames.h"
#include "Components/Keys/KeyLists.h"
#include "Components/Transforms/AffineForms.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/KernelKeys.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Components/Transforms/SeriesTransforms.h"
#include "Components/Transforms/SlidingTransform.h"

namespace warpix {
namespace {

using TransformPointer = std::shared_ptr<const TransformBase>;

// `owner` says what needs that many, such as "a 3-D AffineTransform".
std::vector<double> readParameters(const TransformSource& source, int64_t count, const std::string& owner) {
  const ParameterMap& keys = source.keys;
  if (keys.get<int64_t>("NumberOfParameters", count) != count) {
    keys.reject("NumberOfParameters", "does not fit {}, which has {}.", owner, count);
  }
  if (keys.get<bool>("UseBinaryFormatForTransformationParameters", false)) {
    return source.numbersNamedBy("TransformParameters", count);
  }
  std::vector<double> values = placeValues(keys, "TransformParameters");
  if (std::ssize(values) != count) {
    keys.reject("TransformParameters", "has {} values, but {} needs {}.", values.size(), owner, count);
  }
  return values;
}

std::vector<double> readLinearParameters(const TransformSource& source, int beforeTranslation) {
  return readParameters(
      source, beforeTranslation + source.dimension,
      fmt::format("a {}-D {}", source.dimension, source.keys.require<std::string>("Transform")));
}

Vector vectorAt(const std::vector<double>& values, int first, int count) {
  Vector vector = Vector::Zero();
  std::copy_n(values.begin() + first, count, vector.data());
  return vector;
}

Vector readCentre(const TransformSource& source) {
  const ParameterMap& keys = source.keys;
  if (const auto point = findVector(keys, "CenterOfRotationPoint", source.dimension)) return *point;
  // The oldest files give an index of the fixed image.
  if (const auto index = findVector(keys, "CenterOfRotation", source.dimension)) {
    const Vector start = findVector(keys, "Index", source.dimension).value_or(Vector::Zero());
    return indexToWorld(readGridKeys(keys, "", source.dimension))(*index - start);
  }
  keys.reject("CenterOfRotationPoint", "is missing; give the centre of rotation in world coordinates.");
}

TransformPointer readTranslation(const TransformSource& source) {
  return std::make_shared<TranslationTransform>(
      source.dimension, vectorAt(readLinearParameters(source, 0), 0, source.dimension));
}

bool turnsZYX(const TransformSource& source) { return source.keys.get("ComputeZYX", false); }

TransformPointer readEuler(const TransformSource& source) {
  const int dimension = source.dimension;
  if (dimension > 3) source.keys.reject("Transform", "needs 2 or 3 dimensions; use AffineTransform.");
  const int angles = EulerTransform::angleCount(dimension);
  const std::vector<double> values = readLinearParameters(source, angles);
  return std::make_shared<EulerTransform>(dimension, vectorAt(values, 0, angles),
                                          vectorAt(values, angles, dimension), readCentre(source),
                                          turnsZYX(source));
}

TransformPointer readSimilarity(const TransformSource& source) {
  if (source.dimension > 3) source.keys.reject("Transform", "needs 2 or 3 dimensions; use AffineTransform.");
  const std::vector<double> values = readLinearParameters(source, source.dimension == 2 ? 2 : 4);
  const Vector centre = readCentre(source);
  if (source.dimension == 2)
    return std::make_shared<SimilarityTransform>(2, values[0], vectorAt(values, 1, 1), vectorAt(values, 2, 2),
                                                 centre);
  return std::make_shared<SimilarityTransform>(3, values[6], vectorAt(values, 0, 3), vectorAt(values, 3, 3),
                                               centre);
}

// The matrix comes from the parameters before the translation.
TransformPointer readMatrixTransform(const TransformSource& source, int count,
                                     Matrix (*matrixOf)(std::span<const double>, int dimension)) {
  const std::vector<double> values = readLinearParameters(source, count);
  const Matrix matrix = matrixOf(values, source.dimension);
  if (!(matrix.array().abs() <= largestPlaceValue).all())
    source.keys.reject("TransformParameters", "gives a matrix that overflows. Check the values.");
  return std::make_shared<AffineTransform>(source.dimension, matrix,
                                           vectorAt(values, count, source.dimension), readCentre(source));
}

template <auto matrixOf>
TransformPointer readAffine(const TransformSource& source) {
  return readMatrixTransform(source, source.dimension * source.dimension, matrixOf);
}

TransformPointer readAffineDTI(const TransformSource& source) {
  if (source.dimension > 3) source.keys.reject("Transform", "needs 2 or 3 dimensions; use AffineTransform.");
  return readMatrixTransform(source, source.dimension == 2 ? 5 : 9, matrixOfFactors);
}

std::vector<Vector> pointsIn(const std::vector<double>& values, int dimension) {
  std::vector<Vector> points(values.size() / dimension);
  for (int i = 0; i < std::ssize(points); ++i) points[i] = vectorAt(values, i * dimension, dimension);
  return points;
}

TransformPointer readSplineKernel(const TransformSource& source) {
  constexpr auto key = "FixedImageLandmarks";
  const int dimension = source.dimension;
  const std::vector<double> landmarks = placeValues(source.keys, key);
  if (landmarks.empty() || landmarks.size() % dimension != 0) {
    source.keys.reject(key, "has {} values. Give {} coordinates for each landmark.", landmarks.size(),
                       dimension);
  }
  const std::vector<double> targets =
      readParameters(source, std::ssize(landmarks),
                     fmt::format("a spline through {} landmarks", landmarks.size() / dimension));
  const SplineKernel kernel =
      readKernel(source.keys, source.keys.require<std::string>("SplineKernelType"), dimension);
  checkEquations(source.keys, key, kernel, std::ssize(landmarks) / dimension, dimension);
  return std::make_shared<SplineKernelTransform>(dimension, kernel, pointsIn(landmarks, dimension),
                                                 pointsIn(targets, dimension));
}

TransformPointer readCombination(const TransformSource& source) {
  const ParameterMap& keys = source.keys;
  const auto count = static_cast<int64_t>(keys.count("SubTransforms"));
  if (count == 0) keys.reject("SubTransforms", "is missing. List the transform files to combine.");
  std::vector<double> weights =
      readParameters(source, count, fmt::format("a combination of {} SubTransforms", count));
  const bool normalises = setting<bool>(keys, "NormalizeCombinationWeights");
  if (normalises && !WeightedCombination::canNormalise(weights))
    keys.reject("TransformParameters", "must have a positive sum for NormalizeCombinationWeights.");
  const auto combination = std::make_shared<WeightedCombination>(source.dimension, source.subTransforms(),
                                                                 std::move(weights), normalises);
  return combination->plain() ? combination->plain() : combination;
}

// A grid without values.
DisplacementGrid readSplineGrid(const ParameterMap& keys, int dimension) {
  DisplacementGrid grid{readGridKeys(keys, "Grid", dimension),
                        setting<int>(keys, "BSplineTransformSplineOrder")};
  if (grid.order < 1 || grid.order > 3) keys.reject("BSplineTransformSplineOrder", "must be 1, 2 or 3.");
  return grid;
}

TransformPointer readBSpline(const TransformSource& source) {
  const ParameterMap& keys = source.keys;
  const int dimension = source.dimension;
  DisplacementGrid grid = readSplineGrid(keys, dimension);
  const int64_t nodes = grid.geometry.voxelCount();
  const std::string owner = fmt::format("a B-spline with GridSize {}", grid.geometry.sizeText());
  grid.values = interleaved(readParameters(source, nodes * dimension, owner), dimension);
  auto name = keys.require<std::string>("Transform");
  if (!setting<bool>(keys, "UseCyclicTransform"))
    return std::make_shared<BSplineTransform>(std::move(name), std::move(grid));
  if (dimension < 3) keys.reject("UseCyclicTransform", "needs a series of 3 or 4 dimensions.");
  if (!hasTimeAxis(grid.geometry))
    keys.reject("GridDirection", "must have 0, ..., 0, 1 as its last row and column for a cyclic B-spline.");
  return std::make_shared<CyclicBSplineTransform>(std::move(name), std::move(grid));
}

TransformPointer readSliding(const TransformSource& source) {
  checkSlidingKeys(source.keys, source.dimension);
  const Geometry nodes = readGridKeys(source.keys, "Grid", source.dimension);
  const auto labels = std::make_shared<SlidingLabels>(source.labelsNamedBy(SlidingTransform::labelsKey),
                                                      source.dimension, source.useDirectionCosines);
  std::vector<double> parameters = readParameters(
      source, SlidingGrid::planeCount(labels->count, source.dimension) * nodes.voxelCount(),
      fmt::format("GridSize {} with the {} labels of {}", nodes.sizeText(), labels->count, labels->name));
  return std::make_shared<SlidingTransform>(std::make_shared<SlidingGrid>(SlidingGrid{labels, nodes}),
                                            std::move(parameters));
}

// The keys of a stack describe its frames, which have one dimension less.
TransformSource frameSourceOf(TransformSource source) {
  if (source.dimension-- < 3) source.keys.reject("Transform", "needs a series of 3 or 4 dimensions.");
  return source;
}

TransformPointer readStack(const TransformSource& frame, int64_t countPerFrame,
                           const std::function<TransformPointer(std::span<const double>)>& frameOf) {
  const ParameterMap& keys = frame.keys;
  const auto count = keys.require<int64_t>("NumberOfSubTransforms");
  if (count < 1 || count > INT64_MAX / 8 / countPerFrame)
    keys.reject("NumberOfSubTransforms", "must be the number of frames.");
  const double origin = keys.get("StackOrigin", 0.0), spacing = keys.get("StackSpacing", 1.0);
  if (!std::isfinite(origin)) keys.reject("StackOrigin", "must be finite.");
  if (!(spacing > 0 && std::isfinite(spacing))) keys.reject("StackSpacing", "must be positive and finite.");
  auto name = keys.require<std::string>("Transform");
  const std::vector<double> values =
      readParameters(frame, count * countPerFrame, fmt::format("this {} of {} frames", name, count));
  StackTransform::Frames frames(count);
  for (int64_t i = 0; i < count; ++i)
    frames[i] = frameOf(std::span(values).subspan(i * countPerFrame, countPerFrame));
  return std::make_shared<StackTransform>(std::move(name), frame.dimension + 1, std::move(frames), origin,
                                          spacing);
}

template <LinearKind kind>
TransformPointer readLinearStack(const TransformSource& source) {
  const TransformSource frame = frameSourceOf(source);
  const Vector centre = kind == LinearKind::Translation ? Vector::Zero() : readCentre(frame);
  const bool computeZYX = turnsZYX(source);
  return readStack(frame, parameterCountOf(kind, frame.dimension), [&](std::span<const double> values) {
    TransformPointer own = linearFrameOf(kind, frame.dimension, values, centre, computeZYX);
    if (!own->spatialJacobian(centre).allFinite())
      source.keys.reject("TransformParameters", "gives a matrix that overflows. Check the values.");
    return own;
  });
}

TransformPointer readBSplineStack(const TransformSource& source) {
  const TransformSource frame = frameSourceOf(source);
  DisplacementGrid grid = readSplineGrid(source.keys, frame.dimension);
  return readStack(frame, grid.geometry.voxelCount() * frame.dimension, [&](std::span<const double> values) {
    grid.values = interleaved(values, frame.dimension);
    return std::make_shared<BSplineTransform>("BSplineTransform", grid);
  });
}

TransformPointer readDeformationField(const TransformSource& source) {
  const ParameterMap& keys = source.keys;
  const int order = keys.get<int>("DeformationFieldInterpolationOrder", 0);
  if (order != 0 && order != 1)
    keys.reject("DeformationFieldInterpolationOrder", "must be 0 (nearest) or 1 (linear).");
  Source field = source.fieldNamedBy("DeformationFieldFileName");
  const int axes = field.info().geometry.dimension, channels = field.info().channels;
  if (axes != source.dimension || channels != source.dimension) {
    keys.reject("DeformationFieldFileName",
                "names a {}-D image of {} per voxel; this transform needs a {}-D image of "
                "{}-vectors, as \"transformix -def all\" writes.",
                axes, channels == 1 ? "one value" : fmt::format("{} values", channels), source.dimension,
                source.dimension);
  }
  if (!source.useDirectionCosines) field = field.withGeometry(field.info().geometry.withoutDirection());
  return fieldTransformOf(field.name(), field, order);
}

struct Reader {
  std::string_view name;
  TransformPointer (*read)(const TransformSource&);
};

constexpr std::array readers{
    Reader{"TranslationTransform", readTranslation},
    Reader{"EulerTransform", readEuler},
    Reader{"SimilarityTransform", readSimilarity},
    Reader{"AffineTransform", readAffine<matrixByRows>},
    Reader{"AffineLogTransform", readAffine<matrixOfLogarithm>},
    Reader{"AffineDTITransform", readAffineDTI},
    Reader{"SplineKernelTransform", readSplineKernel},
    Reader{WeightedCombination::name, readCombination},
    Reader{"BSplineTransform", readBSpline},
    Reader{"RecursiveBSplineTransform", readBSpline},
    Reader{SlidingTransform::name, readSliding},
    Reader{"TranslationStackTransform", readLinearStack<LinearKind::Translation>},
    Reader{"EulerStackTransform", readLinearStack<LinearKind::Euler>},
    Reader{"AffineLogStackTransform", readLinearStack<LinearKind::Affine>},
    Reader{"BSplineStackTransform", readBSplineStack},
    Reader{"DeformationFieldTransform", readDeformationField},
};

}  // namespace

std::string itkTypeOf(const ParameterMap& keys, int dimension) {
  auto name = keys.require<std::string>("Transform");
  if (name == "EulerTransform" || name == "SimilarityTransform") {
    name.insert(name.find("Transform"), fmt::format("{}D", dimension));
  }
  const bool isBSpline = name == "BSplineTransform" || name == "RecursiveBSplineTransform";
  if (!isBSpline) return fmt::format("{0}_double_{1}_{1}", name, dimension);
  return fmt::format("BSplineTransform_double_{0}_{0}_{1}", dimension,
                     setting<int>(keys, "BSplineTransformSplineOrder"));
}

TransformPointer readTransform(const TransformSource& source) {
  const auto name = source.keys.require<std::string>("Transform");
  std::vector<std::string> known;
  for (const Reader& reader : readers) {
    if (reader.name == name) return reader.read(source);
    known.emplace_back(reader.name);
  }
  const std::vector<std::string> nearest = nearestNames(name, known);
  source.keys.reject("Transform",
                     "is not a transform that warpix reads. " +
                         (nearest.empty() ? fmt::format("It reads {}.", fmt::join(known, ", "))
                                          : fmt::format("Did you mean {}?", fmt::join(nearest, " or "))));
}

}  // namespace warpix
