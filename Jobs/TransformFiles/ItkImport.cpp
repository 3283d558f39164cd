#include "Jobs/TransformFiles/ItkImport.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

using TransformPointer = std::shared_ptr<const TransformBase>;

// Takes a record's numbers in their order.
class Numbers {
 public:
  Numbers(const std::vector<double>& values, const char* name) : values_(values), name_(name) {
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
      throw Error("has {} that are not finite. Export the transform again.", name);
    }
  }

  size_t left() const { return values_.size() - taken_; }
  std::span<const double> take(double count) {
    if (count > static_cast<double>(left())) rejectCount("few");
    taken_ += static_cast<size_t>(count);
    return std::span(values_).first(taken_).last(static_cast<size_t>(count));
  }
  double number() { return take(1)[0]; }
  Vector vector(int count) {
    Vector vector = Vector::Zero();
    std::ranges::copy(take(count), vector.data());
    return vector;
  }
  Matrix rows(int dimension) {
    Matrix matrix = Matrix::Identity();
    for (int row = 0; row < dimension; ++row) matrix.row(row) = vector(dimension);
    return matrix;
  }
  void finish() const {
    if (left() > 0) rejectCount("many");
  }

 private:
  [[noreturn]] void rejectCount(const char* amount) const {
    throw Error("has {} {}, which is too {}. Export the transform again.", values_.size(), name_, amount);
  }

  const std::vector<double>& values_;
  const char* name_;
  size_t taken_ = 0;
};

struct RecordSource {
  int dimension;
  int order;
  Numbers parameters;
  Numbers fixed;

  // ITK takes a missing centre for zero.
  Vector centre() { return fixed.left() > 0 ? fixed.vector(dimension) : Vector::Zero(); }
  TransformPointer affine(const Matrix& matrix, const Vector& translation) {
    return std::make_shared<AffineTransform>(dimension, matrix, translation, centre());
  }
};

Vector takeVersor(RecordSource& source) {
  Vector versor = source.parameters.vector(3);
  if (versor.norm() > 1 + 1e-6) throw Error("has a versor longer than 1. Export the transform again.");
  return versor;
}

Matrix scaling(const Vector& scales, int dimension) {
  Vector diagonal = Vector::Ones();
  std::copy_n(scales.data(), dimension, diagonal.data());
  return diagonal.asDiagonal();
}

TransformPointer readIdentity(RecordSource& source) {
  return std::make_shared<TranslationTransform>(source.dimension, Vector::Zero());
}

TransformPointer readTranslation(RecordSource& source) {
  return std::make_shared<TranslationTransform>(source.dimension, source.parameters.vector(source.dimension));
}

TransformPointer readAffine(RecordSource& source) {
  const Matrix matrix = source.parameters.rows(source.dimension);
  return source.affine(matrix, source.parameters.vector(source.dimension));
}

TransformPointer readScale(RecordSource& source) {
  return source.affine(scaling(source.parameters.vector(source.dimension), source.dimension), Vector::Zero());
}

TransformPointer readEuler(RecordSource& source) {
  const Vector angles = source.parameters.vector(EulerTransform::angleCount(source.dimension));
  const Vector translation = source.parameters.vector(source.dimension);
  const Vector centre = source.centre();
  const bool computeZYX = source.dimension == 3 && source.fixed.left() > 0 && source.fixed.number() != 0;
  return std::make_shared<EulerTransform>(source.dimension, angles, translation, centre, computeZYX);
}

TransformPointer readSimilarity2D(RecordSource& source) {
  const double scale = source.parameters.number();
  const Vector angle = source.parameters.vector(1);
  return std::make_shared<SimilarityTransform>(2, scale, angle, source.parameters.vector(2), source.centre());
}

TransformPointer readSimilarity3D(RecordSource& source) {
  const Vector versor = takeVersor(source);
  const Vector translation = source.parameters.vector(3);
  return std::make_shared<SimilarityTransform>(3, source.parameters.number(), versor, translation,
                                               source.centre());
}

// The parameters are a versor, a translation, scales and skews. ITK adds the last two to the rotation's
// entries.
template <int Translations, bool Scales = false, bool Skews = false>
TransformPointer readVersor(RecordSource& source) {
  Matrix matrix = versorRotation(takeVersor(source));
  const Vector translation = source.parameters.vector(Translations);
  if (Scales) matrix += scaling(source.parameters.vector(3), 3) - Matrix::Identity();
  for (int entry = 0; Skews && entry < 9; ++entry) {
    if (entry / 3 != entry % 3) matrix(entry / 3, entry % 3) += source.parameters.number();
  }
  return source.affine(matrix, translation);
}

// Gives the grid and its nodes' values.
std::pair<Geometry, std::span<const double>> readNodes(RecordSource& source) {
  const int dimension = source.dimension;
  const Vector size = source.fixed.vector(dimension);
  const Vector origin = source.fixed.vector(dimension);
  const Vector spacing = source.fixed.vector(dimension);
  const Matrix direction = source.fixed.left() > 0 ? source.fixed.rows(dimension) : Matrix::Identity();
  const Vector counts = scaling(size, dimension).diagonal();
  if (counts.minCoeff() < 1 || size != Vector(size.array().floor()) ||
      scaling(spacing, dimension).diagonal().minCoeff() <= 0 || std::abs(determinantOf(direction)) < 1e-6) {
    throw Error("has a grid whose size, spacing or direction is impossible. Export the transform again.");
  }
  const std::span<const double> values = source.parameters.take(dimension * counts.prod());
  Geometry grid{.dimension = dimension};
  for (int axis = 0; axis < dimension; ++axis) {
    grid.size[axis] = static_cast<int64_t>(size[axis]);
    grid.origin[axis] = origin[axis];
    grid.spacing[axis] = spacing[axis];
    for (int row = 0; row < dimension; ++row) grid.direction[row][axis] = direction(row, axis);
  }
  return {grid, values};
}

// ITK's valid region includes its far border, where an image's last voxels often lie; elastix's does not.
Geometry stretchedByAHair(Geometry grid) {
  const Vector centre = centreOf(grid);
  for (int axis = 0; axis < grid.dimension; ++axis) grid.spacing[axis] *= 1 + 1e-11;
  const Vector drift = centreOf(grid) - centre;
  for (int axis = 0; axis < grid.dimension; ++axis) grid.origin[axis] -= drift[axis];
  return grid;
}

TransformPointer readBSpline(RecordSource& source) {
  if (source.order < 1 || source.order > 3)
    throw Error("has an order outside 1 to 3. Convert it to a displacement field.");
  const auto [geometry, planar] = readNodes(source);
  return std::make_shared<BSplineTransform>(
      "BSplineTransform",
      DisplacementGrid{stretchedByAHair(geometry), source.order, DisplacementGrid::Border::ValidRegion,
                       interleaved(planar, source.dimension)});
}

TransformPointer readField(RecordSource& source) {
  const auto [geometry, values] = readNodes(source);
  const Image field({geometry, PixelType::Float64, source.dimension});
  std::ranges::copy(values, field.values<double>().begin());
  return std::make_shared<DeformationFieldTransform>("", field, 1);
}

struct Reader {
  std::string_view name;
  TransformPointer (*read)(RecordSource&);
  int dimension = 0;  // 0 for any
};

constexpr std::array readers{
    Reader{"IdentityTransform", readIdentity},
    Reader{"TranslationTransform", readTranslation},
    Reader{"AffineTransform", readAffine},
    Reader{"MatrixOffsetTransformBase", readAffine},
    Reader{"Rigid3DTransform", readAffine, 3},
    Reader{"ScaleTransform", readScale},
    Reader{"Rigid2DTransform", readEuler, 2},
    Reader{"Euler2DTransform", readEuler, 2},
    Reader{"Euler3DTransform", readEuler, 3},
    Reader{"Similarity2DTransform", readSimilarity2D, 2},
    Reader{"VersorTransform", readVersor<0>, 3},
    Reader{"VersorRigid3DTransform", readVersor<3>, 3},
    Reader{"Similarity3DTransform", readSimilarity3D, 3},
    Reader{"ScaleVersor3DTransform", readVersor<3, true>, 3},
    Reader{"ScaleSkewVersor3DTransform", readVersor<3, true, true>, 3},
    Reader{"BSplineTransform", readBSpline},
    Reader{"BSplineDeformableTransform", readBSpline},
    Reader{"DisplacementFieldTransform", readField},
    Reader{"GaussianSmoothingOnUpdateDisplacementFieldTransform", readField},
    Reader{"BSplineSmoothingOnUpdateDisplacementFieldTransform", readField},
};

// A type is <class>_<precision>_<input dimension>_<output dimension>[_<spline order>].
void append(const ItkTransformRecord& record, ImportedChain& imported) {
  std::string type = record.type;
  std::ranges::replace(type, '_', ' ');
  Words words(type);
  const auto reader = std::ranges::find(readers, words.next(), &Reader::name);
  words.next();
  const auto digit = [&](int fallback) {
    const std::string_view word = words.next();
    return word.size() == 1 ? word[0] - '0' : fallback;
  };
  const int dimension = digit(0);
  if (reader == readers.end() || dimension < 2 || dimension > spaceAxes || digit(0) != dimension ||
      (reader->dimension != 0 && reader->dimension != dimension)) {
    throw Error(
        "is not a transform that warpix reads. Convert it to an affine transform, a B-spline or a "
        "displacement field.");
  }
  if (imported.dimension != 0 && imported.dimension != dimension) {
    throw Error("has another dimension than the file's other transforms. Export the transform again.");
  }
  RecordSource source{
      dimension, digit(3), {record.parameters, "Parameters"}, {record.fixedParameters, "FixedParameters"}};
  imported.chain.links.push_back({reader->read(source)});
  imported.dimension = dimension;
  source.parameters.finish();
  source.fixed.finish();
}

}  // namespace

ImportedChain importItkTransforms(const ItkTransformRecords& records, const std::string& source) {
  const bool isComposite = !records.empty() && records.front().isComposite();
  const auto parts = std::span(records).subspan(isComposite ? 1 : 0);
  if (parts.empty()) throw Error("{} holds no transform. Export it again.", source);
  if (parts.size() > 1 && !isComposite) {
    throw Error(
        "{} holds {} transforms, and does not say how they combine. Save them as one CompositeTransform.",
        source, parts.size());
  }
  ImportedChain imported;
  for (size_t part = parts.size(); part-- > 0;) {
    try {
      append(parts[part], imported);
    } catch (const Error& problem) {
      throw Error("{}: {} {}", source, parts[part].type, problem.what());
    }
  }
  const DisplacementGrid* first = imported.chain.links.front().transform->grid();
  if (first != nullptr && first->border == DisplacementGrid::Border::Clamp)
    imported.fixedGrid = first->geometry;
  return imported;
}

}  // namespace warpix
