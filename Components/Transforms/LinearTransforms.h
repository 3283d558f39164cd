#pragma once

#include "Components/Transforms/TransformChain.h"

namespace warpix {

enum class LinearKind { Translation, Euler, Similarity, Affine };

// T(x) = A (x - centre) + centre + translation
class LinearTransform : public TransformBase {
 public:
  Vector map(const Vector& point) const final { return map_(point); }
  Matrix spatialJacobian(const Vector& /*point*/) const final { return map_.linear; }
  std::optional<AffineMap> affine() const final { return map_; }

 protected:
  LinearTransform(int dimension, const Matrix& matrix, const Vector& translation, const Vector& centre);

  int dimension() const { return dimension_; }
  std::vector<double> followedByTranslation(std::vector<double> leading) const;
  void writeCentre(ParameterMap& keys) const;

 private:
  int dimension_;
  Vector translation_;
  Vector centre_;
  AffineMap map_;
};

class TranslationTransform : public LinearTransform {
 public:
  TranslationTransform(int dimension, const Vector& translation);

  std::vector<double> parameters() const override;
  void writeKeys(ParameterMap& keys) const override;
};

// Angles are in radians. 2-D uses angles[0]; in 3-D the rotation is Rz Rx Ry, or Rz Ry Rx with computeZYX.
class EulerTransform : public LinearTransform {
 public:
  EulerTransform(int dimension, const Vector& angles, const Vector& translation, const Vector& centre,
                 bool computeZYX = false);

  static constexpr int angleCount(int dimension) { return dimension == 2 ? 1 : 3; }

  std::vector<double> parameters() const override;
  void writeKeys(ParameterMap& keys) const override;

 private:
  Vector angles_;
  bool computeZYX_;
};

// A rotation times a scale. `turn` is an angle in 2-D, and in 3-D a versor.
class SimilarityTransform : public LinearTransform {
 public:
  SimilarityTransform(int dimension, double scale, const Vector& turn, const Vector& translation,
                      const Vector& centre);

  std::vector<double> parameters() const override;
  void writeKeys(ParameterMap& keys) const override;

 private:
  double scale_;
  Vector turn_;
};

class AffineTransform : public LinearTransform {
 public:
  AffineTransform(int dimension, const Matrix& matrix, const Vector& translation, const Vector& centre);

  std::vector<double> parameters() const override;
  void writeKeys(ParameterMap& keys) const override;
};

// A versor is the vector part of a unit quaternion. As in ITK, one that reaches length 1 is shortened.
Matrix versorRotation(const Vector& versor);

// The only link of a chain, or the product of a linear chain; null for all others.
std::shared_ptr<const TransformBase> singleTransformOf(const TransformChain& chain, int dimension);

}  // namespace warpix
