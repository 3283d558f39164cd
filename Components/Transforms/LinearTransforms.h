#pragma once

#include "Components/Transforms/TransformChain.h"

namespace warpix {

enum class LinearKind { Translation, Euler, Similarity, Affine };

// T(x) = A (x - centre) + centre + translation
class LinearTransform : public TransformBase {
 public:
  // Its parameters are the `leading` ones, which give the matrix, and then the translation.
  LinearTransform(std::string name, int dimension, const Matrix& matrix, const Vector& translation,
                  const Vector& centre, std::vector<double> leading);

  Vector map(const Vector& point) const final { return map_(point); }
  Matrix spatialJacobian(const Vector& /*point*/) const final { return map_.linear; }
  std::optional<AffineMap> affine() const final { return map_; }
  std::vector<double> parameters() const final { return parameters_; }
  void writeKeys(ParameterMap& keys) const override;

 protected:
  std::string name_;
  int dimension_;
  Vector centre_;
  AffineMap map_;
  std::vector<double> parameters_;
};

class TranslationTransform : public LinearTransform {
 public:
  TranslationTransform(int dimension, const Vector& translation);

  void writeKeys(ParameterMap& keys) const override { writeNameAndParameters(keys, name_); }  // no centre
};

// Angles are in radians. 2-D uses angles[0]; in 3-D the rotation is Rz Rx Ry, or Rz Ry Rx with computeZYX.
class EulerTransform : public LinearTransform {
 public:
  EulerTransform(int dimension, const Vector& angles, const Vector& translation, const Vector& centre,
                 bool computeZYX = false);

  static constexpr int angleCount(int dimension) { return dimension == 2 ? 1 : 3; }

  void writeKeys(ParameterMap& keys) const override;

 private:
  bool computeZYX_;
};

// A rotation times a scale. `turn` is an angle in 2-D, and in 3-D a versor.
class SimilarityTransform : public LinearTransform {
 public:
  SimilarityTransform(int dimension, double scale, const Vector& turn, const Vector& translation,
                      const Vector& centre);
};

class AffineTransform : public LinearTransform {
 public:
  AffineTransform(int dimension, const Matrix& matrix, const Vector& translation, const Vector& centre);
};

// A versor is the vector part of a unit quaternion. As in ITK, one that reaches length 1 is shortened.
Matrix versorRotation(const Vector& versor);

// The only link of a chain, or the product of a linear chain; null for all others.
std::shared_ptr<const TransformBase> singleTransformOf(const TransformChain& chain, int dimension);

}  // namespace warpix
