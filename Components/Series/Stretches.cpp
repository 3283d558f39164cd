#include "Components/Series/Stretches.h"

#include "Common/Image/MeanSide.h"
#include "Components/Series/Poses.h"
#include "Components/Series/Trend.h"

namespace warpix {
namespace {

// A small map as numbers that each stand for about the displacement that they cause.
struct Displacements {
  using Entries = Eigen::Matrix<double, spaceAxes, spaceAxes + 1>;

  Vector centre;
  double radius;

  Eigen::VectorXf of(const AffineMap& map) const {
    Entries entries;
    entries << (map.linear - Matrix::Identity()) * radius, map(centre) - centre;
    return entries.reshaped().cast<float>();
  }

  AffineMap mapOf(const Eigen::VectorXf& values) const {
    const Entries entries = values.cast<double>().reshaped(spaceAxes, spaceAxes + 1);
    const Matrix linear = Matrix::Identity() + entries.leftCols<spaceAxes>() / radius;
    return {linear, centre + entries.col(spaceAxes) - linear * centre};
  }
};

}  // namespace

void undoStretches(std::span<const ComparedFrame> frames, const Geometry& grid, LinearKind kind,
                   const LinkFitter& fitter, std::span<FrameResult> results, Log& log) {
  const FrameNumbers sound = soundAmong(results);
  std::vector<FrameLink> links;
  for (size_t i = 1; i < sound.size(); ++i) {
    const int64_t from = sound[i - 1], to = sound[i];
    links.push_back({&frames[from], &frames[to], results[to].pose.after(results[from].pose.inverse())});
  }
  const std::vector<FrameLink> rigid = links;
  fitter.fit(links, kind, log);

  const Displacements displacements{centreOf(grid), meanSideOf(grid) / 3};
  std::vector<AffineMap> chained{results[sound.front()].pose};
  for (size_t i = 0; i < links.size(); ++i)
    chained.push_back((isFailure(links[i].verdict) ? rigid : links)[i].pose.after(chained.back()));
  std::vector<Eigen::VectorXf> piledUp(sound.size());
  for (size_t i = 0; i < sound.size(); ++i)
    piledUp[i] = displacements.of(results[sound[i]].pose.inverse().after(chained[i]));
  const std::vector<Eigen::VectorXf> trend = trendOf(sound, piledUp);
  for (size_t i = 0; i < sound.size(); ++i) {
    const AffineMap pose = chained[i].after(displacements.mapOf(trend[i]).inverse());
    results[sound[i]].pose = poseOfKind(pose, kind, displacements.centre, grid.dimension);
  }
}

}  // namespace warpix
