// DistancePreservingRigidityPenalty: its keys, and the loops around LatticeMath.h.

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Metrics/Lattice/Lattice.cl.h"
#include "Components/Metrics/Lattice/RigidLattice.h"
#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/MeasuredTerm.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/NativeBlocks.h"

namespace warpix {
namespace {

constexpr auto imageKey = "SegmentedImageName", spacingKey = "PenaltyGridSpacingInVoxels";

opencl::ProgramSource programOf(const LevelSetup& setup) {
  return programWith({"Components/Metrics/Lattice/Lattice.cl"},
                     {{"DIM", setup.dimension},
                      {"BASIS_ORDER", setup.basisOrder},
                      {"HAS_LINKS", setup.geometry.linkCount > 0}});
}

math::LatticeShape shapeOf(const RigidLattice& lattice, const LevelSetup& setup) {
  const AffineMap toFixed = setup.fixedToWorld.inverse().after(lattice.toWorld);
  return {frameOf({}, toFixed),
          toMatrix3(lattice.toWorld.linear),
          toMatrix3((setup.unshifted.linear - setup.fixedToWorld.linear) * toFixed.linear),
          layoutOf(lattice.size),
          static_cast<int>(lattice.points.size()),
          {}};
}

class LatticeMeasurer final : public SetMeasurer {
 public:
  LatticeMeasurer(const RigidLattice& lattice, const TermInputs& inputs)
      : setup_(inputs.setup),
        buffers_(inputs.buffers),
        shape_(shapeOf(lattice, setup_)),
        parts_(static_cast<int>(
            std::min<int64_t>(ceilDiv(shape_.pointCount, math::MaxMeasureGroup), math::MaxPartialSums))),
        geometry_(inputs.backend.upload(std::vector{setup_.geometry})),
        points_(inputs.backend.upload(lattice.points)),
        numbers_(inputs.backend.upload(lattice.numbers)),
        shifts_(inputs.backend.allocate(lattice.points.size() * sizeof(math::float4))),
        samples_(inputs.backend.allocate(lattice.points.size() * sizeof(math::Sample))),
        partials_(inputs.backend.allocate(parts_ * sizeof(math::PartialSum))),
        place_(inputs.backend, programOf(setup_)),
        pull_(inputs.backend, programOf(setup_)) {}

  Measured measure(const math::SampleSet& /*set*/, Term::Wanted /*wanted*/) override {
    if (place_) {
      place_.set("shape"_arg = shape_, "geometry"_arg = geometry_, "links"_arg = setup_.links,
                 "linkNodes"_arg = setup_.linkNodes, "parameters"_arg = buffers_.parameters,
                 "points"_arg = points_, "shifts"_arg = shifts_, "samples"_arg = samples_);
      pull_.set("shape"_arg = shape_, "points"_arg = points_, "numbers"_arg = numbers_,
                "shifts"_arg = shifts_, "samples"_arg = samples_, "partials"_arg = partials_);
      place_.launchItems(shape_.pointCount);
      pull_.launchGroups(parts_, math::MaxMeasureGroup);
    } else {
      placeNatively();
      pullNatively();
    }
    return {samples_, partials_, parts_};
  }

 private:
  void placeNatively() const {
    const BlockContext context = blockContextOf(setup_, buffers_);
    parallelFor(shape_.pointCount, samplesPerBlock, [&](int64_t begin, int64_t end) {
      withDimension(setup_.dimension, [&](auto dim) {
        withConstant<1, 3>(setup_.basisOrder, [&](auto order) {
          withFastInstructions([&] {
            for (int64_t i = begin; i < end; ++i) {
              shifts_.host<math::float4>()[i] = math::placeRigidPoint(
                  &shape_, &setup_.geometry, &context.data, dim, order, setup_.geometry.linkCount > 0,
                  points_.host<math::RigidPoint>()[i], samples_.host<math::Sample>() + i);
            }
          });
        });
      });
    });
  }

  void pullNatively() const {
    parallelFor(parts_, 1, [&](int64_t begin, int64_t end) {
      withFastInstructions([&] {
        const math::LatticeShape shape = shape_;
        for (int64_t part = begin; part < end; ++part) {
          math::PartialSum partial = math::emptyPartial();
          const int64_t last = partStart(shape.pointCount, parts_, part + 1);
          for (int64_t i = partStart(shape.pointCount, parts_, part); i < last; ++i) {
            math::pullRigidPoint(&shape, setup_.basisOrder, points_.host<math::RigidPoint>(),
                                 numbers_.host<int>(), shifts_.host<math::float4>(), static_cast<int>(i),
                                 samples_.host<math::Sample>() + i, &partial);
          }
          partials_.host<math::PartialSum>()[part] = partial;
        }
      });
    });
  }

  LevelSetup setup_;
  TermBuffers buffers_;
  math::LatticeShape shape_;
  int parts_;  // each has a partial sum
  Buffer geometry_, points_, numbers_, shifts_, samples_, partials_;
  kernels::PlaceRigidPoints place_;
  kernels::PullRigidPoints pull_;
};

Vector readSpacing(ComponentKeys keys) {
  Vector spacing = Vector::Ones();
  for (keys.level = 0; keys.level < keys.dimension(); ++keys.level)
    spacing[keys.level] = keys.within(spacingKey, 0.01, 1e6);
  return spacing;
}

std::string warningOfLabels(const Image& image) {
  const Image labels = convertPixels(image, PixelType::Int16);
  const int highest = std::ranges::max(labels.values<int16_t>());
  if (highest >= 1 && highest <= lastRigidLabel) return "";
  return fmt::format(
      "the highest label is {}, but as in elastix only those from 1 to {} are kept rigid. Number the bodies "
      "so; those that do not touch can share a label.",
      highest, lastRigidLabel);
}

}  // namespace

Metric distancePreservingPenalty(const ComponentKeys& keys) {
  const auto name = keys.map.findPerLevel<std::string>(keys.label, imageKey, 0);
  if (!name) {
    keys.reject(
        imageKey,
        "is needed by DistancePreservingRigidityPenalty. Name an image that labels the rigid bodies of "
        "the fixed one.");
  }
  const auto makeTerm = [name = *name, spacing = readSpacing(keys)](const TermInputs& inputs) {
    RigidLattice lattice = rigidLatticeOf(inputs.stage.namedImages.at(name), spacing);
    if (lattice.points.empty()) lattice.points.emplace_back();  // costs nothing, but a launch needs a point
    return withOwnPoints(makeMeasuredTerm(inputs.backend, std::make_shared<LatticeMeasurer>(lattice, inputs),
                                          inputs.setup, inputs.buffers),
                         std::ssize(lattice.points));
  };
  return {.makeTerm = makeTerm,
          .isPenalty = true,
          .namedImages = {{imageKey, *name, warningOfLabels}},
          .usesSampler = false,
          .needs = OfTransform::Grid,
          .programs = [](const TermOutline& term) {
            return opencl::Programs{programOf(term.setup), measuredTermProgram(term)};
          }};
}

}  // namespace warpix
