#pragma once

#include <functional>
#include <memory>

#include "Common/Compute/Backend.h"
#include "Common/Image/Space.h"
#include "Components/Metrics/FeatureMath.h"
#include "Components/Metrics/TermMath.h"
#include "OpenCL/ProgramSource.h"

namespace warpix {

namespace opencl {
struct DeviceInfo;
}

struct SeriesLevel;

// One of the images that a metric of features compares.
struct FeatureImage {
  int order = 0;
  Buffer coefficients{};
  math::FeaturePlacement placement{};
};

// A level's images, masks and transforms on a back end, as one metric sees them.
struct LevelSetup {
  math::TermSetup geometry{};
  int dimension = 0, basisOrder = 0, fixedOrder = 0, movingOrder = 0;
  Buffer fixed, moving, fixedMask, movingMask, links, linkNodes, listedVoxels;
  int derivativeKind = math::SplineDerivatives;
  Buffer movingVoxels;  // for the other kinds of derivative
  AffineMap fixedToWorld,
      unshifted;  // from a sample's index to its point, and to where that goes without a shift
  // `toMoving` gives a sample's displacement, and no image is read. Any pairs replace the sampler's points.
  bool measuresDistances = false;
  Buffer pointPairs;
  std::vector<FeatureImage> features;  // for a metric of features: the fixed images, then the moving ones
  int fixedFeatures = 0;
  std::shared_ptr<const SeriesLevel> series;  // for a series, in place of the geometry and the links
};

// What decides a term's programs. It is known before any level begins.
struct TermOutline {
  const opencl::DeviceInfo& device;
  // But for its buffers. Of the geometry, only the fixed size, the parametrisation and whether there are
  // links.
  const LevelSetup& setup;
  int64_t samplesPerIteration;
  bool triesPoses = false;  // see Term::evaluateTogether()
};
using TermPrograms = std::function<opencl::Programs(const TermOutline&)>;

// Where a metric reads the parameters and leaves its results.
struct TermBuffers {
  Buffer parameters;  // float4 per node
  Buffer results;     // math::TermResult
  // Four sums per node, float natively and fixed point on a device. The term adds to `copies` runs
  // of `nodeCount` nodes from `firstNode` on; the optimizer totals and clears them.
  Buffer gradientSums;
  int64_t firstNode = 0, nodeCount = 0;
  int copies = 1;
  int64_t samplesPerIteration = 0;  // of the term that takes most
};

inline math::SampleSet allVoxelsOf(math::int4 size) {
  math::SampleSet set{};
  set.kind = math::DrawsGrid;
  set.extent = math::splat(1);
  set.gridSize = size;
  set.count = int64_t{size[0]} * size[1] * size[2];
  return set;
}

// Several values of the parameters, at each of which a metric's value is wanted.
struct Poses {
  std::span<const math::float4> onHost;  // the nodes of one pose after another
  Buffer nodes;                          // the same, on the back end
  int count;
  int firstResult, resultStride;  // pose i has the result index firstResult + i * resultStride
};

// One metric at one level on one back end.
class Term {
 public:
  enum class Wanted { Value, ValueAndGradient };

  virtual ~Term() = default;

  // A hint that these sets will be evaluated next, in this order.
  virtual void foresee(int /*count*/, const std::function<math::SampleSet(int)>& /*setAt*/) {}
  // On a device this only enqueues the work.
  virtual void evaluate(const math::SampleSet& samples, int resultIndex, Wanted wanted) = 0;
  // The values alone, in shared launches. A term that returns false is evaluated pose by pose.
  virtual bool evaluateTogether(const math::SampleSet& /*samples*/, const Poses& /*poses*/) { return false; }
  // Of local correlation alone: its square at each voxel of the fixed image, and -1 where that is not valid.
  virtual std::vector<float> agreement() { return {}; }
};

}  // namespace warpix
