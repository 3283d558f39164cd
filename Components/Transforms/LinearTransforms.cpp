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

LinearTransform::LinearTransform(int dimension, const Matrix& matrix, const Vector& translation,
                                 const Vector& centre)
    : dimension_(dimension),
      translation_(translation),
      centre_(centre),
      map_{matrix, centre - matrix * centre + translation} {}

std::vector<double> LinearTransform::followedByTranslation(std::vector<double> leading) const {
  for (int axis = 0; axis < dimension_; ++axis) leading.push_back(translation_[axis]);
  return leading;
}

void LinearTransform::writeCentre(ParameterMap& keys) const {
  keys.set("CenterOfRotationPoint", std::vector<double>(centre_.data(), centre_.data() + dimension_));
}

TranslationTransform::TranslationTransform(int dimension, const Vector& translation)
    : LinearTransform(dimension, Matrix::Identity(), translation, Vector::Zero()) {}

std::vector<double> TranslationTransform::parameters() const { return followedByTranslation({}); }

void TranslationTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, "TranslationTransform");
}

EulerTransform::EulerTransform(int dimension, const Vector& angles, const Vector& translation,
                               const Vector& centre, bool computeZYX)
    : LinearTransform(dimension, rotation(dimension, angles, computeZYX), translation, centre),
      angles_(angles),
      computeZYX_(computeZYX) {}

std::vector<double> EulerTransform::parameters() const {
  return followedByTranslation({angles_.data(), angles_.data() + angleCount(dimension())});
}

void EulerTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, "EulerTransform");
  writeCentre(keys);
  if (dimension() == 3) keys.set("ComputeZYX", computeZYX_);
}

SimilarityTransform::SimilarityTransform(int dimension, double scale, const Vector& turn,
                                         const Vector& translation, const Vector& centre)
    : LinearTransform(dimension, scaledRotation(dimension, scale, turn), translation, centre),
      scale_(scale),
      turn_(dimension == 2 ? turn : shortened(turn)) {}

std::vector<double> SimilarityTransform::parameters() const {
  if (dimension() == 2) return followedByTranslation({scale_, turn_[0]});
  std::vector<double> values = followedByTranslation({turn_[0], turn_[1], turn_[2]});
  values.push_back(scale_);
  return values;
}

void SimilarityTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, "SimilarityTransform");
  writeCentre(keys);
}

AffineTransform::AffineTransform(int dimension, const Matrix& matrix, const Vector& translation,
                                 const Vector& centre)
    : LinearTransform(dimension, matrix, translation, centre) {}

std::vector<double> AffineTransform::parameters() const {
  const Matrix matrix = spatialJacobian(Vector::Zero());
  std::vector<double> entries;
  for (int row = 0; row < dimension(); ++row) {
    for (int column = 0; column < dimension(); ++column) entries.push_back(matrix(row, column));
  }
  return followedByTranslation(std::move(entries));
}

void AffineTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, "AffineTransform");
  writeCentre(keys);
}

std::shared_ptr<const TransformBase> singleTransformOf(const TransformChain& chain, int dimension) {
  if (chain.links.size() == 1) return chain.links.front().transform;
  const std::optional<AffineMap> whole = chain.affine();
  if (!whole) return nullptr;
  return std::make_shared<AffineTransform>(dimension, whole->linear, whole->offset, Vector::Zero());
}

}  // namespace warpix
