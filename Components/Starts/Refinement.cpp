#include "Components/Starts/Refinement.h"

#include <Eigen/Cholesky>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Starts/Rotations.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

constexpr float varianceFloor = 0.05F * 0.05F;
// Against a stretch, compared with the patches' own stiffness.
constexpr double affineResistance = 0.1, rigidResistance = 1e4;
// Noise makes Gauss-Newton steps fall short, but the derivatives hold for little more than a voxel.
constexpr double overshoot = 1.5, longestStep = 1.5;

// The patches of the first miniature that are not flat.
class Patches {
 public:
  Patches(Backend& backend, const MiniaturePair& pair)
      : backend_(backend),
        dimension_(pair.dimension()),
        pairs_{layoutOf(pair.first.grid.size),
               layoutOf(pair.second.grid.size),
               math::int4{1, 1, 1},
               0,
               0,
               varianceFloor,
               0},
        first_(backend.upload(pair.first.values)),
        second_(backend.upload(pair.second.values)) {
    SampleGrid tiles;
    for (int axis = 0; axis < dimension_; ++axis) {
      const int64_t length = pair.first.grid.size[axis];
      tiles.step[axis] = pairs_.patchSize[axis] =
          static_cast<int>(std::min<int64_t>(dimension_ == 2 ? 8 : 4, length));
      tiles.count[axis] = length / tiles.step[axis];
      tiles.first[axis] = length % tiles.step[axis] / 2;
    }
    for (int64_t tile = 0; tile < tiles.pointCount(); ++tile) {
      const math::int4 corner = toInt4(tiles.indexOf(tile));
      if (hasContrast(pair.first, corner)) corners_.push_back(corner);
    }
    pairs_.patchCount = static_cast<int>(corners_.size());
    storedCorners_ = backend.upload(corners_);
    kernel_ = {backend, startProgram(dimension_)};
  }

  int64_t count() const { return pairs_.patchCount; }
  Vector centreOf(int64_t patch) const {
    Vector centre = toVector(math::toFloat4(2 * corners_[patch] + pairs_.patchSize - 1)) / 2;
    centre[3] = 0;
    return centre;
  }

  // Those of each map in turn.
  std::vector<math::PatchFit> fit(std::span<const AffineMap> maps) {
    pairs_.mapCount = static_cast<int>(maps.size());
    const int64_t total = count() * pairs_.mapCount;
    const Buffer stored = uploadMaps(backend_, maps);
    if (kernel_) {
      const Buffer fits = backend_.allocate(total * sizeof(math::PatchFit));
      kernel_.set("pairs"_arg = pairs_, "maps"_arg = stored, "corners"_arg = storedCorners_,
                  "first"_arg = first_, "second"_arg = second_, "fits"_arg = fits);
      kernel_.launchItems(total);
      return backend_.download<math::PatchFit>(fits, total);
    }
    std::vector<math::PatchFit> fits(total);
    parallelFor(total, 64, [&](int64_t begin, int64_t end) {
      withDimension(dimension_, [&](auto dim) {
        withFastInstructions([&] {
          for (int64_t i = begin; i < end; ++i) {
            fits[i] = math::fitPatch(&pairs_, stored.host<math::IndexMap>() + i / count(),
                                     first_.host<float>(), second_.host<float>(), dim, corners_[i % count()]);
          }
        });
      });
    });
    return fits;
  }

 private:
  bool hasContrast(const Miniature& image, math::int4 corner) const {
    float least = INFINITY, most = -INFINITY;
    const math::int4 size = pairs_.patchSize;
    for (int i = 0; i < size[0] * size[1] * size[2]; ++i) {
      const float value = image.values[math::offsetOf(&pairs_.first, 3, corner + math::voxelAt(size, i))];
      least = math::lesser(value, least);
      most = math::greater(value, most);
    }
    return most - least > 2 * std::sqrt(varianceFloor);
  }

  Backend& backend_;
  int dimension_;
  math::PatchPairs pairs_;
  std::vector<math::int4> corners_;
  Buffer first_, second_, storedCorners_;
  kernels::FitPatches kernel_;
};

// The unknowns are the columns of a change's matrix, and then its translation.
struct NormalEquations {
  Eigen::Matrix<double, 12, 12> matrix = Eigen::Matrix<double, 12, 12>::Zero();
  Eigen::Vector<double, 12> force = Eigen::Vector<double, 12>::Zero();

  void add(const math::PatchFit& fit, Vector lever) {
    lever[3] = 1;
    Eigen::Matrix3d stiffness;
    for (int i = 0; i < 9; ++i) stiffness(i % 3, i / 3) = fit.stiffness.columns[i / 3][i % 3];
    for (Eigen::Index a = 0; a < 4; ++a) {
      force.segment<3>(3 * a) += lever[a] * Eigen::Vector3d(fit.force[0], fit.force[1], fit.force[2]);
      for (Eigen::Index b = 0; b <= a; ++b)
        matrix.block<3, 3>(3 * a, 3 * b) += lever[a] * lever[b] * stiffness;
    }
  }

  // Draws the change's symmetric part towards undoing `strain`. Without that, a wrong pose could stretch
  // until it fits.
  void resist(const Matrix& strain, LinearKind kind) {
    const double weight = matrix.topLeftCorner<9, 9>().trace() / 9 *
                          (kind == LinearKind::Affine ? affineResistance : rigidResistance);
    for (int i = 0; i < 9; ++i) {
      matrix(i, i) += weight / 2;
      matrix(i, kind == LinearKind::Translation ? i : i % 3 * 3 + i / 3) += weight / 2;
      force[i] -= weight * strain(i % 3, i / 3);
    }
  }

  AffineMap solution() {
    matrix.diagonal().array() += 1e-9 * matrix.diagonal().maxCoeff() + 1e-30;
    const Eigen::Vector<double, 12> unknowns = matrix.ldlt().solve(force);
    AffineMap change{Matrix::Zero()};
    change.linear.topLeftCorner<3, 3>() = unknowns.head<9>().reshaped(3, 3);
    change.offset.head<3>() = unknowns.tail<3>();
    return change;
  }
};

// One Gauss-Newton step of a map between indices.
AffineMap improved(const AffineMap& map, double scale, const MiniaturePair& pair, LinearKind kind,
                   const Patches& patches, std::span<const math::PatchFit> fits) {
  const int dimension = pair.dimension();
  const Vector middle = (toVector(pair.first.grid.size) - Vector::Ones()) / 2;
  const double radius = middle.norm() + 1;
  NormalEquations equations;
  for (int64_t patch = 0; patch < patches.count(); ++patch) {
    if (fits[patch].score > 0)
      equations.add(fits[patch], map.linear * (patches.centreOf(patch) - middle) / radius);
  }
  const auto rigidPart = [&](const Matrix& linear) {
    Matrix rigid = nearestRotation(linear, dimension);
    rigid.leftCols(dimension) *= scale;
    return rigid;
  };
  equations.resist((map.linear * inverseOf(rigidPart(map.linear)) - Matrix::Identity()) * radius, kind);
  const AffineMap change = equations.solution();
  const double length = change.offset.norm() + change.linear.norm() / 2;
  if (!std::isfinite(length)) return map;
  const double share = std::min(overshoot, longestStep / std::max(length, 1e-9));
  Matrix linear = (Matrix::Identity() + share / radius * change.linear) * map.linear;
  if (kind != LinearKind::Affine) linear = kind == LinearKind::Translation ? map.linear : rigidPart(linear);
  return {linear, map(middle) + share * change.offset - linear * middle};
}

}  // namespace

Candidates refined(Backend& backend, const MiniaturePair& pair, LinearKind kind, Candidates candidates,
                   int steps) {
  Patches patches(backend, pair);
  if (patches.count() == 0) return candidates;
  std::vector<AffineMap> maps;
  maps.reserve(candidates.size());
  for (Candidate& candidate : candidates) {
    maps.push_back(pair.inIndices(candidate.map));
    candidate.score = 0;
  }
  for (int step = 0; step <= steps; ++step) {
    const std::vector<math::PatchFit> fits = patches.fit(maps);
    parallelFor(std::ssize(maps), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const auto own = std::span(fits).subspan(i * patches.count(), patches.count());
        Candidate& candidate = candidates[i];
        double score = 0;
        for (const math::PatchFit& fit : own) score += fit.score / static_cast<double>(own.size());
        const auto partnered =
            std::ranges::count_if(own, [](const math::PatchFit& fit) { return fit.score > 0; });
        if (score > candidate.score)
          candidate = {pair.inWorld(maps[i]), candidate.hint, candidate.scale, score,
                       static_cast<double>(partnered) / static_cast<double>(own.size())};
        if (step < steps) maps[i] = improved(maps[i], candidate.scale, pair, kind, patches, own);
      }
    });
  }
  return candidates;
}

}  // namespace warpix
