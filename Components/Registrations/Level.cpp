#include "Components/Registrations/Level.h"

#include <algorithm>
#include <limits>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Image/Bounds.h"
#include "Common/Image/Regions.h"
#include "Common/Image/WorldRounding.h"
#include "Components/Metrics/SlidingTerm.h"
#include "Components/Models/SlidingModel.h"
#include "Components/Registrations/FeatureRules.h"
#include "Components/Registrations/SeriesSetup.h"
#include "Components/Samplers/SampleGrid.h"

namespace warpix {
namespace {

const char* lowerCaseNameOf(Side side) { return side == Side::Fixed ? "fixed" : "moving"; }

const MoreInputs& moreOf(const StageInputs& inputs, Side side) {
  return side == Side::Fixed ? inputs.moreFixed : inputs.moreMoving;
}

Matrix derivativeToWorldOf(const TermPlan& term, const Geometry& moving) {
  if (term.metric.followsEdges) {
    // elastix takes the derivative of an edge as it is, with neither spacing nor direction.
    const Matrix axes = term.scalesAlongImageAxes ? directionOf(moving) : Matrix::Identity();
    return axes * term.derivativeScales.asDiagonal() * axes.transpose();
  }
  const Matrix toWorld = worldToIndex(moving).linear.transpose();
  return term.scalesAlongImageAxes ? Matrix(toWorld * term.derivativeScales.asDiagonal())
                                   : Matrix(term.derivativeScales.asDiagonal() * toWorld);
}

// On the grid of the first.
Mask intersectionOf(const Mask& first, const Mask& second) {
  const Geometry& grid = first.geometry();
  const Image both(first.image().info());
  const AffineMap toWorld = indexToWorld(grid);
  const SampleGrid voxels{.count = grid.size};
  const bool sharesGrid = grid == second.geometry();
  const uint8_t *own = first.image().values<uint8_t>().data(),
                *other = second.image().values<uint8_t>().data();
  uint8_t* result = both.values<uint8_t>().data();
  parallelFor(grid.voxelCount(), 1 << 14, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at)
      result[at] = own[at] != 0 &&
                   (sharesGrid ? other[at] != 0 : second.contains(toWorld(toVector(voxels.indexOf(at)))));
  });
  return Mask(both);
}

float shareOf(const Mask& mask) {
  const std::span<uint8_t> voxels = mask.image().values<uint8_t>();
  return static_cast<float>(std::ranges::count(voxels, 1)) / static_cast<float>(voxels.size());
}

// The voxels of a grid within the box around another's.
std::optional<Region> regionUnder(const Geometry& other, const Geometry& grid) {
  const Vector half = Vector::Constant(0.5);
  const Bounds box =
      Bounds{-half, toVector(other.size) - half}.mapped(worldToIndex(grid).after(indexToWorld(other)));
  Region region = grid.whole();
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double first = std::max(std::ceil(box.low[axis]), 0.0),
                 end = std::min(std::ceil(box.high[axis]), static_cast<double>(grid.size[axis]));
    if (first >= end) return std::nullopt;
    region.start[axis] = static_cast<int64_t>(first);
    region.size[axis] = static_cast<int64_t>(end - first);
  }
  return region;
}

// A point's miss is a sum of several floats, each up to twice as large as the images or the sets of points.
float pointRoundingOf(const StageInputs& inputs) {
  if (inputs.fixedPoints.empty()) return 0;
  double span = 0;
  for (const Image* image : {&inputs.fixed, &inputs.moving}) {
    const Geometry& grid = image->geometry();
    span = std::max(span, (indexToWorld(grid).linear * toVector(grid.size)).head(grid.dimension).norm());
  }
  for (const std::vector<Vector>* points : {&inputs.fixedPoints, &inputs.movingPoints}) {
    for (const Vector& point : *points) span = std::max(span, (point - points->front()).norm());
  }
  return static_cast<float>(8 * std::numeric_limits<float>::epsilon() * span);
}

// Whether an iteration is nothing but the kernels of sampled metrics and the plain step.
bool isAllJoint(const LevelPlan& level, const TransformModel& model) {
  const auto isJoint = [&](const TermPlan& term) {
    return term.metric.usesSampler && !term.metric.hasOwnKernels && !needsExpansion(model, term.metric);
  };
  return !model.slidingLabelsFile() && level.optimizer.programs.empty() && !level.optimizer.triesPoses &&
         std::ranges::all_of(level.terms, isJoint);
}

}  // namespace

Level::Level(const StageContext& stage, int number, Basis basis)
    : stage_(stage),
      number_(number),
      basis_(std::move(basis)),
      randomStream_(subStream(stage.plan.seed, number)) {
  if (stage.plan.isSeries)
    basis_.frames =
        layersOfFrames(basis_.layers, viewOf(Side::Fixed, plan().terms.front()).image.geometry, stage.inputs);
  std::vector<CostTerm> terms;
  int64_t mostSamples = 0;
  for (const TermPlan& term : plan().terms) {
    CostTerm& own = terms.emplace_back(CostTerm{nullptr, samplerOf(term)});
    if (term.metric.usesSampler) mostSamples = std::max(mostSamples, own.sampler->set(0).count);
    if (term.exactSampler) own.exactSamples = makeSamplerFor(term, *term.exactSampler)->set(0);
    own.exactInterval = term.exactInterval;
  }
  Stepper stepper(stage.backend, basis_, plan().weights, mostSamples,
                  !stage.plan.isSeries && isAllJoint(plan(), *stage.plan.model));
  for (int i = 0; i < std::ssize(terms); ++i) {
    const TermPlan& term = plan().terms[i];
    const LevelSetup setup = setupOf(term, *terms[i].sampler);
    const bool readsImages = !term.metric.isPenalty;
    const auto makeTerm = [&](const TermBuffers& buffers) {
      return term.metric.makeTerm(
          {stage.backend, setup, buffers, readsImages ? rangeOf(Side::Fixed, term) : ValueRange{},
           readsImages ? rangeOf(Side::Moving, term) : ValueRange{}, basis_, stage.inputs, term.fixedPyramid,
           &term.interpolator, viewOf(Side::Moving, term).image.geometry, &(*stage.carried)[i]});
    };
    terms[i].term = basis_.sliding
                        ? makeSlidingTerm(stage.backend, *basis_.sliding, stepper.buffersOf(i), makeTerm)
                    : needsExpansion(*stage.plan.model, term.metric)
                        ? makeExpandedTerm(stage.backend, basis_, stepper.buffersOf(i), makeTerm)
                        : makeTerm(stepper.buffersOf(i));
  }
  cost_.emplace(std::move(stepper), std::move(terms));
}

LevelProblem Level::problem() {
  return {*cost_, basis_, stage_.inputs.fixed.geometry().dimension - (stage_.plan.isSeries ? 1 : 0),
          [this](int64_t wanted) { return gridPoints(wanted); }, ~randomStream_};
}

const Pyramid& Level::pyramidOf(Side side, int position) const {
  return stage_.plan.pyramidsOf(side)[position];
}

const Image& Level::imageOf(Side side, int position) const {
  const std::vector<Image>& more = moreOf(stage_.inputs, side).images;
  if (position > 0 && position <= std::ssize(more)) return more[position - 1];
  return side == Side::Fixed ? stage_.inputs.fixed : stage_.inputs.moving;
}

Volume Level::pyramidImage(Side side, int position) const {
  const std::string& type =
      side == Side::Fixed ? stage_.plan.fixedInternalType : stage_.plan.movingInternalType;
  return stage_.images.level(stage_.backend, imageOf(side, position), pyramidOf(side, position), number_,
                             fractionsOf(type));
}

Level::View& Level::viewOf(Side side, const TermPlan& term) {
  const int position = side == Side::Fixed ? term.fixedPyramid : term.movingPyramid;
  const std::optional<int> maskNumber = maskNumberOf(side, term);
  const std::tuple key(side, position, maskNumber);
  if (const auto known = views_.find(key); known != views_.end()) return known->second;
  std::optional<Mask> mask;
  if (maskNumber) mask = maskOf(side, *maskNumber, pyramidOf(side, position).levels[number_].factors);
  // This follows the erosion, which would widen each gap to a hole.
  const Mask* known = stage_.images.knownVoxelsOf(imageOf(side, position));
  if (known != nullptr) mask = mask ? intersectionOf(*known, *mask) : *known;
  for (const auto& [other, order] : featuresOf(plan(), term, side)) {
    const Mask* alsoKnown = stage_.images.knownVoxelsOf(imageOf(side, other));
    if (other != position && alsoKnown != nullptr)
      mask = mask ? intersectionOf(*alsoKnown, *mask) : *alsoKnown;
  }
  return views_
      .emplace(key, View{pyramidImage(side, position), StoredMask(stage_.backend, mask),
                         known != nullptr ? shareOf(*known) : 1})
      .first->second;
}

// For a further feature, whose gaps the first image's mask leaves out.
Level::View& Level::unmaskedViewOf(Side side, int position) {
  return views_.emplace(std::tuple(side, position, std::nullopt), View{pyramidImage(side, position), {}})
      .first->second;
}

// The one mask of one image serves all metrics. Otherwise each has the mask of its number, or none.
std::optional<int> Level::maskNumberOf(Side side, const TermPlan& term) const {
  if (!(side == Side::Fixed ? stage_.inputs.fixedMask : stage_.inputs.movingMask)) return std::nullopt;
  const MoreInputs& more = moreOf(stage_.inputs, side);
  if (more.images.empty() && more.masks.empty()) return 0;
  return term.number <= std::ssize(more.masks) ? std::optional(term.number) : std::nullopt;
}

// Erosion keeps what the pyramid has blurred in from outside the mask away from the samples.
Mask Level::maskOf(Side side, int number, const Index& factors) const {
  const bool isFixed = side == Side::Fixed;
  const Mask& mask = number > 0 ? moreOf(stage_.inputs, side).masks[number - 1]
                                : *(isFixed ? stage_.inputs.fixedMask : stage_.inputs.movingMask);
  if (!(isFixed ? plan().erodesFixedMask : plan().erodesMovingMask)[number]) return mask;
  Index halfWidths{};
  for (int axis = 0; axis < mask.geometry().dimension; ++axis)
    halfWidths[axis] = (isFixed ? 1 : 2) * factors[axis] + 1;
  Mask eroded = mask.eroded(halfWidths);
  if (eroded.boundingBox()) return eroded;
  throw Error(
      R"({}: erosion by {} voxels leaves nothing of the {} mask at resolution {}. Set (ErodeMask "false"), or use fewer resolutions or a larger mask.)",
      stage_.plan.keys.source(), halfWidths[0], lowerCaseNameOf(side), number_);
}

ValueRange Level::rangeOf(Side side, const TermPlan& term) {
  View& view = viewOf(side, term);
  if (!view.range) {
    view.range = view.image.geometry.dimension > 3
                     ? valueRangeOfSeries(stage_.backend, {view.image, view.mask})
                     : valueRangeOf(stage_.backend, view.image, view.mask);
  }
  // A small mask may fall between the voxel centres of a coarse level.
  if (view.range->isEmpty) view.range = valueRangeOf(stage_.backend, view.image, {});
  if (!std::isfinite(view.range->mean)) {
    throw Error(
        "The {} image holds NaN, infinite or huge values, which no metric can use. Replace them, with 0 for "
        "example.",
        lowerCaseNameOf(side));
  }
  return *view.range;
}

Buffer Level::coefficientsOf(View& view, int order) {
  if (order < 2) return view.image.pixels;
  Buffer& coefficients = view.coefficients[order];
  if (!coefficients) {
    Volume copy = toFloatVolume(stage_.backend, view.image);
    prefilter(stage_.backend, copy, order, copy.geometry.dimension - (stage_.plan.isSeries ? 1 : 0));
    coefficients = copy.pixels;
  }
  return coefficients;
}

std::shared_ptr<const Sampler> Level::samplerOf(const TermPlan& term) {
  if (!term.metric.usesSampler) return makeSamplerFor(term, SamplerSettings{});
  std::shared_ptr<const Sampler>& sampler = samplers_[{term.sampler, &viewOf(Side::Fixed, term)}];
  if (!sampler) sampler = makeSamplerFor(term, plan().samplers[term.sampler]);
  return sampler;
}

std::shared_ptr<const Sampler> Level::makeSamplerFor(const TermPlan& term, const SamplerSettings& settings) {
  const View& fixed = viewOf(Side::Fixed, term);
  const Geometry& grid = fixed.image.geometry;
  const std::optional<Mask>& mask = fixed.mask.onHost();
  std::optional<Region> region = mask ? mask->boundingBoxOn(grid) : grid.whole();
  if (region)
    region = overlapOf(*region, regionWithin(grid, imageOf(Side::Fixed, term.fixedPyramid).geometry()));
  if (!region) {
    throw Error(
        "The fixed mask does not overlap the fixed image at resolution {}. Check that their headers give "
        "them the same origin, spacing and direction.",
        number_);
  }
  for (int number = 1; number <= std::ssize(term.moreFixedOrders); ++number) {
    const std::optional<Region> own = regionUnder(imageOf(Side::Fixed, number).geometry(), grid);
    region = own ? overlapOf(*region, *own) : std::nullopt;
    if (region) continue;
    throw Error(
        "Fixed image {} does not overlap those before it and their mask. Check that their headers give them "
        "the same origin, spacing and direction.",
        number);
  }
  return std::make_shared<Sampler>(settings, grid, *region, mask, subStream(randomStream_, term.sampler));
}

math::TermSetup Level::geometryOf(const TermPlan& term, const PlacedChain& placed) {
  const View& fixed = viewOf(Side::Fixed, term);
  const View& moving = viewOf(Side::Moving, term);
  const Geometry& movingGrid = moving.image.geometry;
  const AffineMap fixedToWorld = indexToWorld(fixed.image.geometry);
  const AffineMap started = AffineMap::shift(basis_.startTranslation).after(placed.unshifted);
  const bool composes = stage_.inputs.combination == Combination::Compose;

  math::TermSetup setup{};
  setup.fixedLayout = layoutOf(fixed.image.geometry.size);
  setup.movingLayout = layoutOf(movingGrid.size);
  setup.fixedMask = fixed.mask.placement(fixedToWorld);
  setup.movingMask = moving.mask.placement(started);
  setup.toBasis = frameOf(basis_.worldToBasis, composes ? placed.unshifted : fixedToWorld);
  if (!composes) setup.toBasis.fromShift = {};
  setup.toMoving = frameOf(worldToIndex(movingGrid), started);
  setup.movingBuffer = bufferBoxOf(movingGrid.whole());
  setup.lastMovingVoxel = math::toFloat4(setup.movingLayout.size - (term.interpolator.isPlainLinear ? 1 : 0));
  setup.derivativeToWorld = toMatrix3(derivativeToWorldOf(term, movingGrid));
  setup.indexPerWorld = toMatrix3(inverseOf(fixedToWorld.linear));
  setup.grid = basis_.grid;
  setup.linkCount = static_cast<int>(placed.links.size());
  setup.parametrisation = basis_.parametrisation;
  setup.requiredShare = term.requiredShare * (term.requiredShare > 0 ? moving.knownShare : 1);
  setup.slidingTable = basis_.sliding ? static_cast<int>(basis_.start.size()) : 0;
  setup.composes = composes ? 1 : 0;
  setup.pointRounding = pointRoundingOf(stage_.inputs);
  return setup;
}

SeriesLevel Level::seriesOf(const TermPlan& term) {
  const View& fixed = viewOf(Side::Fixed, term);
  const View& moving = viewOf(Side::Moving, term);
  SeriesLevel series =
      placeSeries(stage_.inputs, basis_, term, derivativeToWorldOf(term, moving.image.geometry),
                  {fixed.image, fixed.mask}, {moving.image, moving.mask});
  series.randomStream = subStream(~randomStream_, UINT32_MAX - term.number);
  return series;
}

void Level::addFeatures(const TermPlan& term, LevelSetup& setup) {
  for (const Side side : {Side::Fixed, Side::Moving}) {
    const size_t first = setup.features.size();
    setup.fixedFeatures = static_cast<int>(first);
    for (const auto& [position, order] : featuresOf(plan(), term, side)) {
      View& view = setup.features.size() == first ? viewOf(side, term) : unmaskedViewOf(side, position);
      const Geometry& grid = view.image.geometry;
      math::Frame toImage =
          frameOf(worldToIndex(grid), side == Side::Fixed ? setup.fixedToWorld : setup.unshifted);
      if (side == Side::Fixed) toImage.fromShift = {};
      setup.features.push_back({order,
                                coefficientsOf(view, order),
                                {layoutOf(grid.size), toImage, bufferBoxOf(grid.whole()),
                                 toMatrix3(derivativeToWorldOf(term, grid))}});
    }
  }
}

LevelSetup Level::setupOf(const TermPlan& term, const Sampler& sampler) {
  View& fixed = viewOf(Side::Fixed, term);
  View& moving = viewOf(Side::Moving, term);
  LevelSetup setup;
  setup.dimension = fixed.image.geometry.dimension;
  if (stage_.plan.isSeries && term.metric.onSeries != OnSeries::Never) {
    setup.series = std::make_shared<SeriesLevel>(seriesOf(term));
    --setup.dimension;
  } else {
    setup.fixedToWorld = indexToWorld(fixed.image.geometry);
    const PlacedChain placed = stage_.initial.place(setup.fixedToWorld);
    setup.unshifted = AffineMap::shift(basis_.startTranslation).after(placed.unshifted);
    setup.geometry = geometryOf(term, placed);
    if (!placed.links.empty()) setup.links = stage_.backend.upload(placed.links);
    setup.linkNodes = stage_.initialNodes;
  }
  setup.basisOrder = basis_.order;
  setup.fixedOrder = sampler.settings().fixedOrder;
  setup.movingOrder = term.interpolator.order;
  if (!term.metric.isPenalty) {
    setup.fixed = coefficientsOf(fixed, setup.fixedOrder);
    setup.moving = coefficientsOf(moving, setup.movingOrder);
    setup.derivativeKind = derivativeKindOf(term);
    setup.movingVoxels = moving.image.pixels;
  }
  addFeatures(term, setup);
  setup.fixedMask = fixed.mask.pixels();
  setup.movingMask = moving.mask.pixels();
  if (!sampler.listedVoxels().empty()) setup.listedVoxels = stage_.backend.upload(sampler.listedVoxels());
  return setup;
}

Level::Placer Level::placerOf(const TermPlan& term, const math::SampleSet& set) {
  const View& fixed = viewOf(Side::Fixed, term);
  const PlacedChain placed = stage_.initial.place(indexToWorld(fixed.image.geometry));
  const uint8_t* mask = fixed.mask.onHost() ? fixed.mask.onHost()->image().values<uint8_t>().data() : nullptr;
  return [=, setup = geometryOf(term, placed), dimension = fixed.image.geometry.dimension,
          linkNodes = stage_.initial.nodes().data(), sliding = basis_.sliding](int64_t number) {
    math::TermData data{};
    data.links = placed.links.data();
    data.linkNodes = linkNodes;
    math::float4 place = math::splat(NAN);
    withDimension(dimension, [&](auto dim) {
      if (set.kind != math::DrawsGrid) throw std::logic_error("The points of an estimate lie on a grid.");
      math::float4 index;
      if (!math::drawSample(&set, nullptr, mask, &setup.fixedMask, dim, number, &index)) return;
      place = math::locate(&setup.toBasis, dim, index, math::initialShift(&setup, &data, dim, index));
      if (sliding) place = math::inPartOfLabel(sliding->table.data(), dim, place);
    });
    return place;
  };
}

Level::Placer Level::placerOfVoxels(int term) {
  const TermPlan& own = plan().terms[term];
  return placerOf(own, allVoxelsOf(toInt4(viewOf(Side::Fixed, own).image.geometry.size)));
}

std::vector<math::float4> Level::pointsOf(const math::SampleSet& set) {
  const TermPlan& term = plan().terms.front();
  const View& fixed = viewOf(Side::Fixed, term);
  if (stage_.plan.isSeries)
    return pointsOfSeries(seriesOf(term), fixed.image.geometry.dimension - 1, set, fixed.mask.onHost());
  const Placer placeOf = placerOf(term, set);
  std::vector<math::float4> points(set.count);
  parallelFor(set.count, 1024, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) points[i] = placeOf(i);
  });
  std::erase_if(points, [](math::float4 point) { return std::isnan(point[0]); });
  return points;
}

std::vector<math::float4> Level::gridPoints(int64_t wanted) {
  const int64_t voxels = viewOf(Side::Fixed, plan().terms.front()).image.geometry.voxelCount();
  std::vector<math::float4> points;
  // A sparse mask can slip through a coarse grid.
  for (wanted = std::min(wanted, voxels); points.empty() && wanted < 64 * std::max<int64_t>(voxels, 1 << 20);
       wanted *= 8)
    points = pointsOf(cost_->terms().front().sampler->countedGridSet(wanted));
  if (points.empty()) throw UnusableMetric(IterationRow{});
  return points;
}

}  // namespace warpix
