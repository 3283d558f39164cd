#include "Components/Registrations/MeshInputs.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Components/Factory/Catalogue.h"
#include "Components/Metrics/Meshes/MeshSet.h"

namespace warpix {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

Mesh meshOf(const Inputs& inputs, const std::string& name, bool needsCells, const Geometry& fixed) {
  if (!inputs.meshNamed) throw Error("The mesh {} is not among the inputs.", name);
  Mesh mesh = inputs.meshNamed(name, needsCells);
  if (mesh.points.empty()) throw Error("{} holds no points. Give a mesh of the fixed image.", name);
  const AffineMap toWorld = std::exchange(mesh.holdsIndices, false) ? indexToWorld(fixed) : AffineMap{};
  for (Vector& point : mesh.points) {
    if (!point.allFinite())
      throw Error("{}: point {} has no position. Correct it.", name, &point - mesh.points.data() + 1);
    point = toWorld(point);
  }
  return mesh;
}

VectorXd numbersOf(const Inputs& inputs, const std::string& name) {
  if (!inputs.numbersNamed) throw Error("{} is not among the inputs.", name);
  const std::vector<double> numbers = inputs.numbersNamed(name);
  return VectorXd::Map(numbers.data(), std::ssize(numbers));
}

// Its transpose, as files go row by row.
MatrixXd matrixOf(const Inputs& inputs, const std::string& name, Eigen::Index rows, Eigen::Index columns) {
  const VectorXd numbers = numbersOf(inputs, name);
  if (numbers.size() == rows * columns) return numbers.reshaped(columns, rows);
  throw Error("{} holds {} numbers, but the model needs {} rows of {}. Give the files of one model.", name,
              numbers.size(), rows, columns);
}

// As in elastix, a covariance overrules the eigenvectors.
MatrixXd covarianceOf(const Inputs& inputs, const MeshKeys::Model& files, Eigen::Index length) {
  constexpr double copies = 5;
  if (const auto shortage = memoryShortage(copies * sizeof(double) * static_cast<double>(length * length)))
    throw Error("The shape model of {} {}. Use one with fewer points.", files.mean, *shortage);
  if (files.covariance.empty()) {
    const VectorXd values = numbersOf(inputs, files.eigenvalues);
    const MatrixXd vectors = matrixOf(inputs, files.eigenvectors, length, values.size());
    MatrixXd covariance = MatrixXd::Zero(length, length);
    for (Eigen::Index mode = 0; mode < values.size(); ++mode) {
      const VectorXd vector = vectors.row(mode);
      covariance.noalias() += (values[mode] * vector).lazyProduct(vector.transpose());
    }
    return covariance;
  }
  const MatrixXd given = matrixOf(inputs, files.covariance, length, length);
  if ((given - given.transpose()).norm() > 0.01 * given.norm())
    throw Error("{} is not symmetric, so it is no covariance. Give eigenvectors with -evectors.",
                files.covariance);
  return (given + given.transpose()) / 2;
}

ShapeModel modelOf(const Inputs& inputs, const MeshKeys::Model& files, const Mesh& shape, int dimension) {
  const int64_t plain = std::ssize(shape.points) * dimension, normalised = plain + dimension + 1;
  const VectorXd mean = numbersOf(inputs, files.mean);
  if (mean.size() == (files.isNormalised ? normalised : plain))
    return {mean, covarianceOf(inputs, files, mean.size())};
  throw Error(
      R"({} holds {} numbers, but the {} points of {} need {} under (NormalizedShapeModel "true"), and {} under )"
      R"("false". Set that key, or give the model of this shape.)",
      files.mean, mean.size(), shape.points.size(), shape.name, normalised, plain);
}

MeshSet setOf(const Inputs& inputs, const ParameterMap& stage, const MeshKeys& keys,
              const StageInputs& loaded) {
  MeshSet set;
  for (const std::string& name : keys.meshFiles)
    set.meshes.push_back(meshOf(inputs, name, keys.needsCells, loaded.fixed.geometry()));
  if (!keys.model) return set;
  if (set.meshes.empty() && inputs.fixed.points)
    set.meshes.push_back({inputs.fixed.points->name, loaded.fixedPoints});
  const MeshKeys::Model& files = *keys.model;
  if (set.meshes.empty() || files.mean.empty() ||
      (files.covariance.empty() && (files.eigenvectors.empty() || files.eigenvalues.empty()))) {
    stage.reject(
        "Metric",
        "needs a shape and its model for StatisticalShapePenalty. Give them with -fp, -mean and "
        "-covariance, or with the keys FixedMeshFileName, ShapeMeanFileName and ShapeCovarianceFileName.");
  }
  set.model = modelOf(inputs, files, set.meshes.front(), loaded.fixed.geometry().dimension);
  return set;
}

}  // namespace

void loadMeshes(const Inputs& inputs, const StagePlan& plan, StageInputs& loaded, Log& log) {
  loaded.meshSets.clear();
  for (const TermPlan& term : plan.levels.front().terms) {
    if (!term.metric.meshes) continue;
    const MeshKeys& keys = *term.metric.meshes;
    const auto set = std::make_shared<MeshSet>(setOf(inputs, plan.keys, keys, loaded));
    if (set->meshes.empty()) {
      log.warning(
          "{0}: {1} has no mesh, and so no effect. Give one with -fmeshA{2}, or with the key "
          "Metric{2}FixedMeshFileName.",
          plan.keys.source(), chosenName(plan.keys, "Metric", keys.number), keys.number);
    }
    loaded.meshSets[keys.label] = set;
  }
}

bool takesShapeFromPoints(const StagePlan& plan) {
  return std::ranges::any_of(plan.levels.front().terms, [](const TermPlan& term) {
    return term.metric.meshes && term.metric.meshes->model && term.metric.meshes->meshFiles.empty();
  });
}

}  // namespace warpix
