#pragma once

#include "Components/Series/FramePairs.h"
#include "Components/Series/FrameResult.h"

namespace warpix {

// Fits a preset's deformable stage to frames that have their poses. All deformations lie on one grid, in the
// reference's world.
class Deformations {
 public:
  // The frames are compared on `grid`. Without a stage it only resamples them.
  Deformations(std::span<const ComparedFrame> frames, Geometry grid, std::optional<ParameterMap> stage,
               const FramePairs& pairs);

  bool hasStage() const { return stage_.has_value(); }
  // Without values. It is known after the first fit.
  const std::optional<DisplacementGrid>& nodes() const { return nodes_; }

  Image resampled(int64_t frame, const FrameResult& result) const;
  // Where no frame reaches, it is NaN.
  Image meanOf(const FrameNumbers& frames, std::span<const FrameResult> results) const;

  // `reference` lies on the grid.
  void fitTo(const Source& reference, const FrameNumbers& frames, std::span<FrameResult> results, Log& log);
  // Each sound frame gets what sets it apart from its neighbours. What changes smoothly is the specimen's.
  void fitAlongStack(std::span<FrameResult> results, Log& log);
  // Sets the verdict of those that fold.
  void markFolds(std::span<FrameResult> results) const;

 private:
  Eigen::VectorXf fit(const Image& fixed, const Image& moving, Log& log);

  std::span<const ComparedFrame> frames_;
  Geometry grid_;
  std::optional<ParameterMap> stage_;
  const FramePairs& pairs_;
  std::once_flag firstFit_;
  std::optional<DisplacementGrid> nodes_;
};

// An empty deformation gives the identity on those nodes.
std::shared_ptr<const TransformBase> transformOn(DisplacementGrid nodes, const Eigen::VectorXf& deformation);

}  // namespace warpix
