#include "Components/Series/Motion.h"

#include <numbers>

#include "Common/Image/GridTags.h"
#include "Common/Image/MeanSide.h"
#include "Common/Image/Regions.h"
#include "Components/Series/Deformations.h"
#include "Components/Starts/Rotations.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/SeriesTransforms.h"

namespace warpix {
namespace {

// A pose stretches, turns and shifts, all about the grid's centre.
struct PoseParts {
  Matrix stretch;
  Vector angles = Vector::Zero(), shift;

  PoseParts(const AffineMap& pose, const Geometry& grid) : shift(pose(centreOf(grid)) - centreOf(grid)) {
    const Matrix turn = nearestRotation(pose.linear, grid.dimension);
    stretch = turn.transpose() * pose.linear;
    if (grid.dimension == 2) {
      angles[0] = std::atan2(turn(1, 0), turn(0, 0));
      return;
    }
    // Of Rz Rx Ry. At a quarter turn about x, the other two share an axis.
    angles[0] = std::asin(std::clamp(turn(2, 1), -1.0, 1.0));
    const bool isLocked = std::hypot(turn(2, 0), turn(2, 2)) < 1e-9;
    angles[1] = isLocked ? 0 : std::atan2(-turn(2, 0), turn(2, 2));
    angles[2] = isLocked ? std::atan2(turn(1, 0), turn(0, 0)) : std::atan2(-turn(0, 1), turn(1, 1));
  }

  std::vector<double> rigidParameters(LinearKind kind, int dimension) const {
    std::vector<double> values(
        angles.data(),
        angles.data() + (kind == LinearKind::Translation ? 0 : EulerTransform::angleCount(dimension)));
    values.insert(values.end(), shift.data(), shift.data() + dimension);
    return values;
  }

  // The stretch's logarithm, and no shift.
  std::vector<double> stretchParameters(int dimension) const {
    const Matrix axes = principalAxesOf(stretch, dimension);
    const Vector factors = (axes.transpose() * stretch * axes).diagonal();
    const Matrix logarithm = axes * factors.array().log().matrix().asDiagonal() * axes.transpose();
    std::vector<double> values(dimension * (dimension + 1));
    for (int at = 0; at < dimension * dimension; ++at) values[at] = logarithm(at / dimension, at % dimension);
    return values;
  }
};

// With a layer for each frame, and no displacement along the last axis.
std::shared_ptr<const TransformBase> fieldOf(const SeriesResult& result, const Geometry& series) {
  const Geometry& nodes = result.nodes.value().geometry;
  const Image field({withTags(withFramesOf(nodes, series), {}), PixelType::Float32, series.dimension});
  Eigen::Map<Eigen::MatrixXf> vectors(field.values<float>().data(), series.dimension,
                                      field.geometry().voxelCount());
  vectors.setZero();
  for (int64_t frame = 0; frame < std::ssize(result.frames); ++frame) {
    if (const Eigen::VectorXf& own = result.frames[frame].deformation; own.size() > 0) {
      vectors.block(0, frame * nodes.voxelCount(), nodes.dimension, nodes.voxelCount()) =
          own.reshaped(nodes.dimension, nodes.voxelCount());
    }
  }
  return fieldTransformOf("", Source(field), result.nodes->order);
}

// Power's 50 mm for what may be a head, and else the like share of the frame.
double usualRadiusOf(const Geometry& grid) {
  const bool mayBeHead = grid.dimension == 3 && tagsOf(grid).statesVoxelSize && meanSideOf(grid) > 50;
  return mayBeHead ? 50 : meanSideOf(grid) / 4;
}

}  // namespace

TransformChain chainOf(const SeriesResult& result, const Geometry& series) {
  const Geometry grid = frameGridOf(series);
  const int dimension = grid.dimension;
  TransformChain chain;
  const auto addStack = [&](const char* name, const auto& transformOf) {
    StackTransform::Frames frames(result.frames.size());
    std::ranges::transform(result.frames, frames.begin(), transformOf);
    chain.links.push_back({std::make_shared<StackTransform>(
        name, series.dimension, std::move(frames), series.origin[dimension], series.spacing[dimension])});
  };
  if (result.nodes && result.nodes->border == DisplacementGrid::Border::Clamp) {
    chain.links.push_back({fieldOf(result, series)});
  } else if (result.nodes) {
    addStack("BSplineStackTransform",
             [&](const FrameResult& own) { return transformOn(*result.nodes, own.deformation); });
  }
  if (result.kind > LinearKind::Euler) {
    addStack("AffineLogStackTransform", [&](const FrameResult& own) {
      return linearFrameOf(LinearKind::Affine, dimension,
                           PoseParts(own.pose, grid).stretchParameters(dimension), centreOf(grid), false);
    });
  }
  const LinearKind rigid = std::min(result.kind, LinearKind::Euler);
  addStack(rigid == LinearKind::Euler ? "EulerStackTransform" : "TranslationStackTransform",
           [&](const FrameResult& own) {
             return linearFrameOf(rigid, dimension,
                                  PoseParts(own.pose, grid).rigidParameters(rigid, dimension), centreOf(grid),
                                  false);
           });
  return chain;
}

std::vector<MotionColumn> motionOf(const SeriesResult& result, const Geometry& grid,
                                   std::optional<double> radius) {
  const int dimension = grid.dimension;
  std::vector<PoseParts> poses;
  poses.reserve(result.frames.size());
  for (const FrameResult& frame : result.frames) poses.emplace_back(frame.pose, grid);
  std::vector<MotionColumn> columns;
  const auto add = [&](std::string title, const auto& valueOf) {
    std::vector<double>& values = columns.emplace_back(MotionColumn{std::move(title)}).values;
    for (size_t frame = 0; frame < poses.size(); ++frame) values.push_back(valueOf(frame));
  };
  const std::string axes = "xyz";
  for (int a = 0; a < dimension; ++a)
    add("trans_" + axes.substr(a, 1), [&](size_t i) { return poses[i].shift[a]; });
  for (int a = 0; a < EulerTransform::angleCount(dimension); ++a)
    add("rot_" + axes.substr(dimension == 2 ? 2 : a, 1), [&](size_t i) { return poses[i].angles[a]; });
  for (int a = 0; a < dimension && result.kind > LinearKind::Euler; ++a) {
    add("scale_" + axes.substr(a, 1), [&](size_t i) { return poses[i].stretch(a, a); });
  }
  for (int a = 0; a < dimension && result.kind == LinearKind::Affine; ++a) {
    for (int b = a + 1; b < dimension; ++b)
      add(std::string("shear_") + axes[a] + axes[b], [&](size_t i) { return poses[i].stretch(a, b); });
  }
  add("framewise_displacement", [&, arm = radius.value_or(usualRadiusOf(grid))](size_t i) -> double {
    if (i == 0) return NAN;
    const auto shortest = [](double angle) { return std::remainder(angle, 2 * std::numbers::pi); };
    return (poses[i].shift - poses[i - 1].shift).lpNorm<1>() +
           arm * (poses[i].angles - poses[i - 1].angles).unaryExpr(shortest).lpNorm<1>();
  });
  add("score", [&](size_t i) { return result.frames[i].score; });
  return columns;
}

}  // namespace warpix
