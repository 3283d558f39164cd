#include "Components/Transforms/LinearTransforms.h"

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/AffineForms.h"

namespace warpix {
namespace {

Matrix rotation(int dimension, const Vector& angles, bool computeZYX) {
  if (dimension == 2) return turn(0, 1, angles[0]);
  if (dimension != 3)
    throw Error("EulerTransform needs 2 or 3 dimensions, not {}; use AffineTransform.", dimension);
  const Matrix x = turn(1, 2, angles[0]);
  const Matrix y = turn(2, 0, angles[1]);
  return turn(0, 1, angles[2]) * (computeZYX ? Matrix(y * x) : Matrix(x * y));
}

Vector shortened(const Vector& versor) {
  constexpr double margin = 1e-10;
  return versor.norm() >= 1 - margin ? Vector(versor / (versor.norm() * (1 + margin))) : versor;
}

Matrix scaledRotation(int dimension, double scale, const Vector& angleOrVersor) {
  Matrix matrix = dimension == 2 ? turn(0, 1, angleOrVersor[0]) : versorRotation(angleOrVersor);
  matrix.topLeftCorner(dimension, dimension) *= scale;
  return matrix;
}

std::vector<double> headOf(const Vector& vector, int count) { return {vector.data(), vector.data() + count}; }

std::vector<double> entriesByRows(const Matrix& matrix, int dimension) {
  std::vector<double> entries(dimension * dimension);
  for (int at = 0; at < dimension * dimension; ++at) entries[at] = matrix(at / dimension, at % dimension);
  return entries;
}

}  // namespace

Matrix versorRotation(const Vector& versor) {
  const Vector within = shortened(versor);
  Matrix cross = Matrix::Zero();
  for (int axis = 0; axis < 3; ++axis) {
    cross((axis + 2) % 3, (axis + 1) % 3) = within[axis];
    cross((axis + 1) % 3, (axis + 2) % 3) = -within[axis];
  }
  return Matrix::Identity() + 2 * std::sqrt(1 - within.squaredNorm()) * cross + 2 * cross * cross;
}

LinearTransform::LinearTransform(std::string name, int dimension, const Matrix& matrix,
                                 const Vector& translation, const Vector& centre, std::vector<double> leading)
    : name_(std::move(name)),
      dimension_(dimension),
      centre_(centre),
      map_{matrix, centre - matrix * centre + translation},
      parameters_(std::move(leading)) {
  for (int axis = 0; axis < dimension; ++axis) parameters_.push_back(translation[axis]);
}

void LinearTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, name_);
  keys.set("CenterOfRotationPoint", headOf(centre_, dimension_));
}

TranslationTransform::TranslationTransform(int dimension, const Vector& translation)
    : LinearTransform("TranslationTransform", dimension, Matrix::Identity(), translation, Vector::Zero(),
                      {}) {}

EulerTransform::EulerTransform(int dimension, const Vector& angles, const Vector& translation,
                               const Vector& centre, bool computeZYX)
    : LinearTransform("EulerTransform", dimension, rotation(dimension, angles, computeZYX), translation,
                      centre, headOf(angles, angleCount(dimension))),
      computeZYX_(computeZYX) {}

void EulerTransform::writeKeys(ParameterMap& keys) const {
  LinearTransform::writeKeys(keys);
  if (dimension_ == 3) keys.set("ComputeZYX", computeZYX_);
}

SimilarityTransform::SimilarityTransform(int dimension, double scale, const Vector& turn,
                                         const Vector& translation, const Vector& centre)
    : LinearTransform("SimilarityTransform", dimension, scaledRotation(dimension, scale, turn), translation,
                      centre, dimension == 2 ? std::vector{scale, turn[0]} : headOf(shortened(turn), 3)) {
  if (dimension != 2) parameters_.push_back(scale);
}

AffineTransform::AffineTransform(int dimension, const Matrix& matrix, const Vector& translation,
                                 const Vector& centre)
    : LinearTransform("AffineTransform", dimension, matrix, translation, centre,
                      entriesByRows(matrix, dimension)) {}

std::shared_ptr<const TransformBase> singleTransformOf(const TransformChain& chain, int dimension) {
  if (chain.links.size() == 1) return chain.links.front().transform;
  const std::optional<AffineMap> whole = chain.affine();
  if (!whole) return nullptr;
  return std::make_shared<AffineTransform>(dimension, whole->linear, whole->offset, Vector::Zero());
}

}  // namespace warpix
