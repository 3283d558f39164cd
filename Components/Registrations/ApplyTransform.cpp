#include "Components/Registrations/ApplyTransform.h"

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/JobSize.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/BoxGrid.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Registrations/DeviceKeys.h"
#include "Components/Registrations/JoinedTransform.h"
#include "Components/Registrations/PixelDefaults.h"
#include "Components/Resamplers/SeriesResampler.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

double scaleAt(const Geometry& grid, const TransformChain& chain) {
  return std::pow(std::abs(determinantOf(chain.spatialJacobian(centreOf(grid)))), 1.0 / grid.dimension);
}

// An image's grid, moved and resized to cover where the chain takes the image.
Geometry gridOverMapped(Geometry grid, const TransformChain& chain) {
  constexpr int steps = 16;
  const AffineMap toWorld = indexToWorld(grid);
  const Vector step = (toVector(grid.size) - Vector::Ones()) / steps;
  // Between images in different units, the spacing must change too.
  const double scale = scaleAt(grid, chain);
  if (scale > 2 || (scale > 0 && scale < 0.5)) {
    for (int axis = 0; axis < grid.dimension; ++axis) grid.spacing[axis] *= scale;
  }
  const AffineMap toIndex = worldToIndex(grid);
  Bounds reached;
  forEachIndex({}, onAxes(grid.dimension, steps), [&](const Index& at) {
    reached.include(toIndex(chain.map(toWorld(toVector(at).cwiseProduct(step)))));
  });
  const Vector first = nearestIndex(reached.low);
  const Vector size = nearestIndex(reached.high) - first + Vector::Ones();
  if (!(size.prod() < 1e3 * static_cast<double>(grid.voxelCount()) && first.norm() < 1e15)) {
    throw Error(
        R"(The transform spreads the image too far to choose a grid for it. Give one with "--like MOVING".)");
  }
  Region region;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    region.start[axis] = static_cast<int64_t>(first[axis]);
    region.size[axis] = static_cast<int64_t>(size[axis]);
  }
  return grid.cropped(region);
}

ResultGrid gridOverMapped(const ResultGrid& own, const TransformChain& chain) {
  const Geometry placed = gridOverMapped(own.placed, chain);
  Geometry header = placed;
  header.direction = own.header.direction;
  return {placed, header};
}

// For when neither the options nor the transform give one.
ResultGrid defaultGrid(const FittedTransform& transform, const ResultGrid& own, const std::string& name,
                       Log& log) {
  if (!transform.isInverse) {
    log.info(
        fmt::format(R"({} names no grid, so the result lies on that of {}. "--like FIXED" chooses another.)",
                    transform.keys.source(), name));
    return own;
  }
  ResultGrid grid = gridOverMapped(own, transform.chain);
  log.info(fmt::format(
      R"(The result gets {} voxels that cover where {} lands. "--like MOVING" puts it on the moving )"
      "image's grid.",
      grid.placed.sizeText(), name));
  return grid;
}

// ITK's transforms and fields do not know their images. One that keeps lengths needs both in one unit.
void shareUnits(const FittedTransform& transform, Source& image, ResultGrid& grid, Log& log) {
  if (transform.coordinates != Coordinates::Stated || transform.movingGrid) return;
  const Geometry read = image.info().geometry;
  const bool lacksSize = isOutOfScale(grid.header, read);
  if (!lacksSize && !isOutOfScale(read, grid.header)) return;
  const Geometry fixed = transform.isInverse ? transform.gridLike(read, image.name()).placed : grid.placed;
  if (const double scale = scaleAt(fixed, transform.chain); scale < 0.5 || scale > 2) return;
  if (lacksSize)
    image = image.withGeometry(inUnitsOf(grid.header, read));
  else
    grid = transform.gridLike(inUnitsOf(read, grid.header), "The image that gives the grid");
  log.warning(
      "{} states no voxel size. So voxels of {} mm are resampled to voxels of {} mm. If that is wrong, save "
      "it with its size.",
      lacksSize ? image.name() : "The image that gives the grid", spacingText(image.info().geometry),
      spacingText(grid.header));
}

WarpSettings settingsFor(const FittedTransform& transform, const ImageInfo& image,
                         const ApplyOptions& options) {
  const bool isLabels = options.labels.value_or(false);
  if (isLabels && (options.order || options.pixelType))
    throw Error("Labels keep their values and their type. Leave out the order and the type, or labels.");
  if (const int order = options.order.value_or(0); order < 0 || order > 5)
    throw Error("There is no spline of order {}. Give 0 to 5.", order);
  WarpSettings settings = ResultImage(transform.keys).settings();
  settings.product = isLabels ? Product::Labels : Product::Image;
  settings.inverts = transform.isInverse;
  settings.pixelType =
      options.pixelType.value_or(typeKeeping(image, isLabels ? 0 : options.defaultValue.value_or(0)));
  // The transform's value suits the moving image's intensities, and would be a new label.
  settings.defaultValue = options.defaultValue.value_or(isLabels ? 0 : settings.defaultValue);
  if (options.order) settings.interpolator = {*options.order, *options.order == 1};
  if (settings.interpolator.rays) settings.pixelType = options.pixelType.value_or(PixelType::Float32);
  return settings;
}

// Leaves in the displacements what `linear` does not do.
void factorOut(const AffineMap& linear, const Image& field) {
  const Geometry& grid = field.geometry();
  const AffineMap toWorld = indexToWorld(grid), back = linear.inverse();
  parallelFor(grid.voxelCount(), 4096, [&](int64_t begin, int64_t end) {
    for (int64_t voxel = begin; voxel < end; ++voxel) {
      const std::span<float> values = field.values<float>().subspan(voxel * grid.dimension, grid.dimension);
      const Vector point = toWorld(toVector(voxelOf(grid.whole(), voxel)));
      Vector shift = Vector::Zero();
      std::ranges::copy(values, shift.data());
      shift = back(point + shift) - point;
      std::copy_n(shift.data(), grid.dimension, values.begin());
    }
  });
}

}  // namespace

WarpPlan planImage(const FittedTransform& transform, const Source& given, const ApplyOptions& options,
                   Log& log) {
  Source image = transform.asFitted(given, transform.sourceSide(), log);
  if (image.info().geometry.dimension + 1 == transform.dimension && hasSeriesTransform(transform.chain)) {
    throw Error(
        "{} is a single {}-D image, and the transform is one of a series. Give the whole series, or choose a "
        "frame "
        "with --frame N or frame(N).",
        image.name(), image.info().geometry.dimension);
  }
  const ResultGrid own = transform.gridLike(image.info().geometry, image.name());
  std::optional<ResultGrid> grid = transform.resultGrid(options.like);
  if (grid) shareUnits(transform, image, *grid, log);
  return {grid ? *grid : defaultGrid(transform, own, image.name(), log),
          settingsFor(transform, image.info(), options), "the result",
          image.withGeometry(transform.placed(image.info().geometry)), options.labels.value_or(false)};
}

WarpPlan planField(const FittedTransform& transform, Product product, const ApplyOptions& options) {
  const std::optional<ResultGrid> grid = transform.resultGrid(options.like);
  if (!grid)
    throw Error("A field needs a grid, and {} names none for this direction. Give an image as like.",
                transform.keys.source());
  return {*grid, {.product = product, .inverts = transform.isInverse}, "the field"};
}

DeviceRequest completed(DeviceRequest request, const FittedTransform& transform, int64_t resultVoxels) {
  request.isSmallJob = isSmallJob(coreSecondsToResample(resultVoxels));
  return withDeviceKeys(std::move(request), transform.keys);
}

Image applyTransform(const FittedTransform& transform, const Source& image, const ApplyOptions& options,
                     Log& log) {
  log.warnings(image.warnings());
  WarpPlan plan = planImage(transform, image, options, log);
  const size_t fewBytes = std::min<size_t>(1 << 30, DeviceControls({}).hostMemory.value_or(SIZE_MAX) / 4);
  if (image.info().byteCount() <= fewBytes) plan.source = plan.source.value().loaded();
  fitToPixels(plan, transform, options, log);
  return applyTransform(transform, plan, options, log);
}

Image applyTransform(const FittedTransform& transform, const WarpPlan& plan, const ApplyOptions& options,
                     Log& log) {
  const Warp warp = plan.warp(transform.chain);
  checkSeriesWarp(warp, plan.name);
  Image result;
  withThreadLimit(options.threads, [&] {
    Devices devices(log, completed({options.device}, transform, resultInfoOf(warp).geometry.voxelCount()));
    result = computeWarp(warp, {plan.name, plan.grid.header, ResultImage(transform.keys).mayUseDevice()},
                         devices, log);
  });
  return result;
}

Image fieldOf(const FittedTransform& transform, Product product, const ApplyOptions& options, Log& log) {
  const FittedTransform own = product == Product::Displacements ? transform : withInverseInChain(transform);
  return applyTransform(own, planField(own, product, options), options, log);
}

std::vector<Vector> applyTransform(const FittedTransform& transform, std::vector<Vector> points, Log& log) {
  if (!transform.isInverse && lengthThroughLastNested(transform.chain) > 0)
    return solvePoints(transform.chain, transform.dimension, std::move(points), log);
  return transform.isInverse ? invertPoints(transform.chain, transform.dimension, std::move(points), log)
                             : mapPoints(transform.chain, transform.dimension, std::move(points));
}

ResultGrid gridToSampleOn(const FittedTransform& transform, const std::optional<Geometry>& like) {
  if (const std::optional<ResultGrid> grid = transform.resultGrid(like)) return *grid;
  const FittedTransform back = inverseOf(transform);
  const std::optional<ResultGrid> other = back.resultGrid({});
  if (!other) {
    throw Error(
        "The inverse of a deformation is stored as a field, and {} names no grid for one. Give the image "
        "that results should lie on as like, or with --like.",
        transform.keys.source());
  }
  return gridOverMapped(*other, back.chain);
}

FittedTransform forwardFormOf(const FittedTransform& transform, Log& log, const ApplyOptions& options) {
  const TransformChain& chain = transform.chain;
  const size_t length = transform.isInverse ? chain.links.size() : lengthThroughLastNested(chain);
  if (length == 0 || chain.affine()) return withInverseInChain(transform);
  const int dimension = transform.dimension;
  const ResultGrid grid = gridToSampleOn(transform, options.like);
  FittedTransform head = transform;
  head.chain = chain.first(length);
  const WarpPlan plan{grid, {.product = Product::Displacements, .inverts = head.isInverse}, "the field"};
  const Image field = applyTransform(head, plan, options, log).withGeometry(grid.placed);
  // Beyond its grid a field displaces nothing, whereas the linear part goes on.
  const AffineMap linear = head.isInverse ? linearPartOf(head.chain).inverse() : linearPartOf(head.chain);
  TransformChain sampled;
  if (!linear.linear.isIdentity(0) || !linear.offset.isZero(0)) {
    factorOut(linear, field);
    sampled = chainOf(linear, dimension);
  }
  sampled.links.insert(sampled.links.begin(), {fieldTransformOf("", Source(field), 1)});
  sampled.links.insert(sampled.links.end(), chain.links.begin() + std::ssize(head.chain.links),
                       chain.links.end());
  return transformOn(grid.header, std::move(sampled), transform.usesDirections(), ResultImage(transform.keys),
                     transform.coordinates, transform.headerOf(transform.sourceSide()));
}

}  // namespace warpix
