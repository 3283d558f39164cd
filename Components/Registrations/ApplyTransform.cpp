#include "Components/Registrations/ApplyTransform.h"

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/JobSize.h"
#include "Common/Image/Coordinates.h"
#include "Components/Inverses/BoxGrid.h"
#include "Components/Inverses/Inverse.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Registrations/DeviceKeys.h"
#include "Components/Registrations/PixelDefaults.h"
#include "Components/Resamplers/SeriesResampler.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/LinearTransforms.h"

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

// For when neither the options nor the transform give one.
ResultGrid defaultGrid(const FittedTransform& transform, const ResultGrid& own, const std::string& name,
                       Log& log) {
  if (!transform.isInverse) {
    log.info(
        fmt::format(R"({} names no grid, so the result lies on that of {}. "--like FIXED" chooses another.)",
                    transform.keys.source(), name));
    return own;
  }
  const Geometry placed = gridOverMapped(own.placed, transform.chain);
  Geometry header = placed;
  header.direction = own.header.direction;
  log.info(fmt::format(
      R"(The result gets {} voxels that cover where {} lands. "--like MOVING" puts it on the moving )"
      "image's grid.",
      placed.sizeText(), name));
  return {placed, header};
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
  return settings;
}

}  // namespace

WarpPlan planImage(const FittedTransform& transform, const Source& given, const ApplyOptions& options,
                   Log& log) {
  Source image = transform.asFitted(given, transform.sourceSide(), log);
  const ResultGrid own = transform.gridLike(image.info().geometry, image.name());
  std::optional<ResultGrid> grid = transform.resultGrid(options.like);
  if (grid) shareUnits(transform, image, *grid, log);
  return {grid ? *grid : defaultGrid(transform, own, image.name(), log),
          settingsFor(transform, image.info(), options), "the result",
          image.withGeometry(transform.placed(image.info().geometry)), options.labels.value_or(false)};
}

WarpPlan planField(const FittedTransform& transform, Product product, const ApplyOptions& options) {
  if (transform.isInverse && product != Product::Displacements)
    throw Error(
        "An inverse has no Jacobian of its own. Save it and load it, or take the forward transform's.");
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

std::vector<Vector> applyTransform(const FittedTransform& transform, std::vector<Vector> points, Log& log) {
  return transform.isInverse ? invertPoints(transform.chain, transform.dimension, std::move(points), log)
                             : mapPoints(transform.chain, transform.dimension, std::move(points));
}

FittedTransform forwardFormOf(const FittedTransform& transform, Log& log) {
  if (!transform.isInverse) return transform;
  const std::optional<ResultGrid> grid = transform.resultGrid({});
  if (!grid) {
    throw Error(
        "This transform's file does not give the moving image's grid, so its inverse cannot be saved or "
        "started from. "
        "Save inverse().displacements(like=moving) as a field.");
  }
  std::shared_ptr<const TransformBase> back;
  if (const auto matrix = transform.chain.affine()
                              ? InverseChain(transform.chain, transform.dimension).affine()
                              : std::nullopt) {
    back = std::make_shared<AffineTransform>(transform.dimension, matrix->linear, matrix->offset,
                                             Vector::Zero());
  } else {
    const Image field = applyTransform(transform, planField(transform, Product::Displacements, {}), {}, log);
    back = fieldTransformOf("", Source(field.withGeometry(grid->placed)), 1);
  }
  const std::optional<ResultGrid> fixed = transform.grid();
  return transformOn(grid->header, {{{back}}}, transform.usesDirections(), ResultImage(transform.keys),
                     transform.coordinates, fixed ? std::optional(fixed->header) : std::nullopt);
}

}  // namespace warpix
