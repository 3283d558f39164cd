#include "Components/Metrics/Dense/DenseTerm.h"

#include <numeric>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/GridRows.h"
#include "Components/Filters/TileMath.h"
#include "Components/Metrics/Dense/ForceMath.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

// Rows have room for a whole last pack.
Index paddedSize(math::int4 size, int dimension, int64_t border) {
  Index padded{1, 1, 1, 1, 1};
  for (int axis = 0; axis < dimension; ++axis) padded[axis] = size[axis] + 2 * border;
  padded[0] = roundUp(std::max(padded[0], border + roundUp(size[0], pack::widest)), math::PlaneAlignment);
  return padded;
}

math::DenseSide sideOf(const ValueRange& range) {
  const double width = range.max - range.min;
  return {static_cast<float>(range.mean), static_cast<float>(width > 1e-30 ? 1 / width : 1), 0, 0};
}

void checkSize(Backend& backend, const Index& padded, int planes) {
  const std::optional<std::string> shortage =
      product(padded) > INT32_MAX ? fmt::format("has over {} voxels", INT32_MAX)
      : backend.queue() == nullptr
          ? memoryShortage(static_cast<double>(sizeof(float) * planes * product(padded)))
          : std::nullopt;
  if (!shortage) return;
  throw Error(
      "A dense metric on the whole fixed image {}. Crop the image, or end FixedImagePyramidRescaleSchedule "
      "of a FixedGenericImagePyramid above 1.",
      *shortage);
}

// Nothing if the nodes do not lie along the voxels' axes, or too far apart.
std::optional<math::Gathering> gatheringOf(const LevelSetup& setup, float unit) {
  const math::TermSetup& geometry = setup.geometry;
  if (setup.basisOrder != 1 || geometry.linkCount > 0) return std::nullopt;
  math::Gathering plan{geometry.grid.layout, math::splat(1), geometry.toBasis.offset,
                       geometry.derivativeToWorld};
  for (int axis = 0; axis < setup.dimension; ++axis) {
    const math::float4 column = geometry.toBasis.fromIndex.columns[axis];
    const float sideways = math::largestLane(math::magnitudes(column - math::unitVector(axis) * column));
    if (sideways * static_cast<float>(geometry.fixedLayout.size[axis]) > 1e-4F ||
        column[axis] * float{math::WidestGatheredCell} < 1 - 1e-6F)
      return std::nullopt;
    plan.cellsPerVoxel[axis] = column[axis];
    plan.derivativeToSums.columns[axis] /= unit;
  }
  return plan;
}

int narrowRadiusOf(const DenseMetric& metric) {
  return metric.radius <= math::WidestTiledRadius ? metric.radius : 0;
}

SampledMetric forcesAsMetric() {
  return {"Components/Metrics/Dense/ForceMath.h", nativeFormulasOf<math::Forces>()};
}

class DenseTerm final : public Term {
 public:
  DenseTerm(DenseMetric metric, const TermInputs& inputs)
      : backend_(inputs.backend),
        metric_(std::move(metric)),
        state_{metric_.formulas, inputs.setup, inputs.buffers} {
    state_.settings.narrowRadius = narrowRadiusOf(metric_);
    layOutPlanes();
    planGathering();
    state_.settings.distance = metric_.distance;
    state_.settings.emphasis = metric_.emphasis;
    state_.settings.inverseWeight = metric_.inverseWeight;
    state_.settings.fixed = sideOf(inputs.fixed);
    state_.settings.moving = sideOf(inputs.moving);
    loops_ = (backend_.queue() != nullptr ? makeDeviceDenseLoops : makeNativeDenseLoops)(backend_, state_);
    const std::vector<Contrasts>& whole = inputs.stage.wholeContrasts;
    chooseScales(whole.empty() ? Contrasts{} : whole.at(inputs.imageNumber));
    findKnown();
    if (!state_.gathering && !state_.isLinear()) prepareScattering();
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    compare(wanted);
    if (wanted == Wanted::Value) return loops_->finish(resultIndex, 1);
    if (!scattering_)
      return state_.isLinear() ? loops_->gatherLinearly(resultIndex) : loops_->gather(resultIndex);
    scattering_->evaluate(allVoxels_, resultIndex, wanted);
    loops_->finish(resultIndex, 0);
  }

  std::vector<float> agreement() override {
    state_.settings.keepsAgreement = 1;
    compare(Wanted::Value);
    state_.settings.keepsAgreement = 0;
    const auto plane = backend_.download<float>(state_.work.values, state_.settings.planeLength);
    const math::Layout& layout = state_.settings.layout;
    std::vector<float> voxels(voxelCount());
    forEachGridRow(state_.setup.dimension, layout.size, [&](auto dim, int64_t row, math::int4 first) {
      std::copy_n(&plane[math::offsetOf(&layout, dim, first)], layout.size[0], &voxels[row * layout.size[0]]);
    });
    return voxels;
  }

 private:
  struct Means {
    math::float4 sides;
    int64_t validVoxels;
  };

  int64_t voxelCount() const {
    const math::int4 size = state_.settings.layout.size;
    return int64_t{size[0]} * size[1] * size[2];
  }

  bool isNarrow() const { return state_.settings.narrowRadius > 0; }

  void findKnown() {
    if (isNarrow()) return loops_->findKnown();
    loops_->run(math::StartKnown);
    metric_.filter(backend_, state_.known);
    loops_->run(math::FinishKnown);
  }

  // For a gradient this goes on to the forces.
  void compare(Wanted wanted) {
    loops_->warp(DenseLoops::Fixed::IsLoaded);
    if (isNarrow()) return loops_->correlate(wanted);
    loops_->run(math::StartWork);
    metric_.filter(backend_, state_.work);
    loops_->run(math::Compare);
    if (wanted == Wanted::Value) return;
    if (metric_.sparePlanes > 0) loops_->run(math::JoinWork);
    metric_.filter(backend_, state_.work);
    loops_->run(math::FindForce);
  }

  void layOutPlanes() {
    const int dimension = state_.setup.dimension;
    const math::int4 size = state_.setup.geometry.fixedLayout.size;
    // With a zero at each end of every line, a filter that repeats the edges is its own transpose.
    const int64_t border = isNarrow() ? 0 : metric_.distance + 1;
    const Index padded = paddedSize(size, dimension, border);
    const int images = math::FirstDerivativePlane + dimension + metric_.sparePlanes;
    checkSize(backend_, padded, images + 2 * metric_.filteredPlanes);
    state_.settings.layout =
        layoutOf(padded, {{border, border, dimension > 2 ? border : 0}, {size[0], size[1], size[2], 1, 1}});
    state_.settings.planeLength = product(padded);
    state_.images = backend_.zeros(sizeof(float) * images * product(padded));
    state_.known = Planes{padded, metric_.filteredPlanes}.another(backend_);
    state_.work = state_.known.another(backend_);
  }

  Means meansOver(int pass) {
    loops_->run(pass);
    const auto partials = backend_.download<math::PartialSum>(state_.partials, state_.partialCount);
    const math::PartialSum total =
        std::accumulate(partials.begin(), partials.end(), math::emptyPartial(), math::mergePartials);
    return {total.sums[0] / static_cast<float>(std::max<int64_t>(total.valid, 1)), total.valid};
  }

  // Gives the mean absolute deviations where the images overlap. Neither outliers nor wide margins sway those
  // much.
  Means loadAndMeasure() {
    loops_->warp(DenseLoops::Fixed::ToBeLoaded);
    const math::float4 means = meansOver(math::SumValues).sides;
    state_.settings.fixed.mean = means[math::FixedSum];
    state_.settings.moving.mean = means[math::MovingSum];
    return meansOver(math::SumDeviations);
  }

  math::float4 deviationsWithoutMasks() {
    LevelSetup& setup = state_.setup;
    const Buffer fixedMask = std::exchange(setup.fixedMask, {}),
                 movingMask = std::exchange(setup.movingMask, {});
    const math::float4 deviations = loadAndMeasure().sides;
    setup.fixedMask = fixedMask;
    setup.movingMask = movingMask;
    backend_.zero(state_.images);
    return deviations;
  }

  // A block has at least the floors of the whole images, or it would follow the noise of a blank part.
  void chooseScales(Contrasts least) {
    // What a mask leaves out may be an artefact of any brightness.
    constexpr float mostRise = 5;
    const bool isWhole = metric_.scalesToWholeImage,
               hasMask = state_.setup.fixedMask || state_.setup.movingMask;
    const math::float4 unmasked = isWhole && hasMask ? deviationsWithoutMasks() : math::splat(0);
    const Means contrast = loadAndMeasure();
    const auto floorOf = [&](int side, float leastContrast) {
      const float own = std::max(contrast.sides[side], 1e-4F), whole = unmasked[side];
      const float chosen = whole > own ? std::min(whole, mostRise * own) : own;
      return static_cast<float>(std::pow(metric_.epsilon * std::max(chosen, leastContrast), 2));
    };
    state_.settings.fixed.floor = floorOf(math::FixedSum, least.fixed * state_.settings.fixed.scale);
    state_.settings.moving.floor = floorOf(math::MovingSum, least.moving * state_.settings.moving.scale);
    state_.settings.weight = isWhole ? static_cast<float>(std::max<int64_t>(contrast.validVoxels, 1)) /
                                           static_cast<float>(voxelCount())
                                     : 1;
  }

  void planGathering() {
    // A force times a derivative is of the order of 1 per voxel, whatever the images' values.
    const float perVoxel =
        math::largestLane(math::magnitudes(state_.setup.geometry.indexPerWorld.columns[0]));
    state_.gatheredUnit = backend_.queue() != nullptr ? 0x1p-30F * perVoxel : 1;
    state_.gathering = gatheringOf(state_.setup, state_.gatheredUnit);
  }

  void prepareScattering() {
    allVoxels_ = allVoxelsOf(state_.setup.geometry.fixedLayout.size);
    LevelSetup setup = state_.setup;
    setup.fixed = state_.images;
    setup.geometry.fixedLayout = state_.settings.layout;
    setup.geometry.fixedLayout.start += math::ForcePlane * state_.settings.planeLength;
    setup.geometry.requiredShare = math::NeedsNoSample;
    TermBuffers buffers = state_.buffers;
    buffers.samplesPerIteration = allVoxels_.count;
    SampledMetric forces = forcesAsMetric();
    forces.settings.factor = state_.settings.moving.scale;
    scattering_ = makeSampledTerm(backend_, forces, setup, buffers);
  }

  Backend& backend_;
  DenseMetric metric_;
  DenseState state_;
  std::unique_ptr<DenseLoops> loops_;
  std::unique_ptr<Term> scattering_;  // of the forces, where the nodes cannot gather them
  math::SampleSet allVoxels_{};
};

}  // namespace

opencl::Programs programsOf(const DenseMetric& metric, const TermOutline& term) {
  const LevelSetup& setup = term.setup;
  opencl::Programs programs;
  // A grid of order 1 usually gathers its forces; only its level can tell.
  if (setup.basisOrder > 1 || setup.basisOrder == math::ModeBasis || setup.geometry.linkCount > 0)
    programs = programsOf(forcesAsMetric())(
        {term.device, setup, allVoxelsOf(setup.geometry.fixedLayout.size).count});
  programs.push_back(denseProgram(metric.formulas, setup, narrowRadiusOf(metric) > 0));
  return programs;
}

std::unique_ptr<Term> makeDenseTerm(const DenseMetric& metric, const TermInputs& inputs) {
  return std::make_unique<DenseTerm>(metric, inputs);
}

}  // namespace warpix
