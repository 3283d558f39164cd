#include "Components/Registrations/Inputs.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Image/Directions.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Transforms/SlidingTransform.h"

namespace warpix {
namespace {

using Sources = std::vector<Source>;

Sources distinct(std::initializer_list<Sources> lists) {
  Sources all;
  for (const Sources& list : lists) {
    for (const Source& source : list)
      if (std::ranges::count(all, source) == 0) all.push_back(source);
  }
  return all;
}

Sources allOf(const Inputs& inputs) {
  return distinct({inputs.fixed.images, inputs.moving.images, inputs.fixed.masks, inputs.moving.masks});
}

Image readPlaced(const Source& source, bool usesDirectionCosines) {
  const Image image = source.readWithGaps();
  return image.withGeometry(asPlaced(image.geometry(), usesDirectionCosines));
}

Image readScalar(const Source& source, bool usesDirectionCosines) {
  return scalarImageOf(readPlaced(source, usesDirectionCosines), source.name());
}

Mask readMask(const Source& source, bool usesDirectionCosines) {
  Mask mask(readPlaced(source, usesDirectionCosines));
  if (!mask.boundingBox())
    throw Error("The mask {} is empty. Give one with non-zero voxels where the images should match, or none.",
                source.name());
  return mask;
}

// Each source is read once, however many metrics it is given to.
template <class Content>
struct Readings {
  Sources sources;
  std::vector<std::optional<Content>> contents = decltype(contents)(sources.size());

  void handOut(const Sources& wanted, auto& first, std::vector<Content>& more) const {
    for (const Source& source : wanted) {
      const Content& content = *contents[std::ranges::find(sources, source) - sources.begin()];
      if (&source == wanted.data()) {
        first = content;
      } else {
        more.push_back(content);
      }
    }
  }
};

std::vector<Vector> worldPointsOf(PointSet set, const Geometry& grid) {
  if (set.points.empty()) throw Error("{} holds no points. Give at least one pair.", set.name);
  const AffineMap toWorld = set.holdsIndices ? indexToWorld(grid) : AffineMap{};
  for (Vector& point : set.points) {
    if (!point.allFinite()) {
      throw Error("{}: point {} has no position. Remove it, and its partner from the other file.", set.name,
                  &point - set.points.data() + 1);
    }
    point.tail(spaceAxes - grid.dimension).setZero();  // a mesh has a z in 2-D too
    point = toWorld(point);
  }
  return std::move(set.points);
}

void loadPoints(const Inputs& inputs, StageInputs& loaded) {
  const std::optional<PointSet>&fixed = inputs.fixed.points, &moving = inputs.moving.points;
  if (fixed) loaded.fixedPoints = worldPointsOf(*fixed, loaded.fixed.geometry());
  if (moving) loaded.movingPoints = worldPointsOf(*moving, loaded.moving.geometry());
  if (!fixed || !moving || fixed->points.size() == moving->points.size()) return;
  throw Error("{} holds {} points, but {} holds {}. List the same points in both, in the same order.",
              fixed->name, fixed->points.size(), moving->name, moving->points.size());
}

}  // namespace

int dimensionOf(const Inputs& inputs) {
  const Source& first = inputs.fixed.images.at(0);
  const Geometry& fixed = first.info().geometry;
  if (fixed.dimension < 2 || fixed.dimension > spaceAxes) {
    throw Error(
        "{} is a {}-D image ({}), and warpix registers images of 2 to 4 axes. Extract one volume from it.",
        first.name(), fixed.dimension, fixed.sizeText());
  }
  for (const Source& source : allOf(inputs)) {
    const Geometry& other = source.info().geometry;
    if (other.dimension == fixed.dimension) continue;
    throw Error(
        "{} is {}-D ({}), but the fixed image {} is {}-D ({}). Give images and masks of one dimension.",
        source.name(), other.dimension, other.sizeText(), first.name(), fixed.dimension, fixed.sizeText());
  }
  return fixed.dimension;
}

StagePlan planOn(const Inputs& inputs, const ParameterMap& keys, Log& log) {
  const auto laterGridsOf = [](const SideInputs& side) {
    std::vector<Geometry> grids;
    for (const Source& image : std::span(side.images).subspan(1)) grids.push_back(image.info().geometry);
    return grids;
  };
  return {keys,
          inputs.fixed.images.at(0).info().geometry,
          inputs.moving.images.at(0).info().geometry,
          log,
          {laterGridsOf(inputs.fixed), laterGridsOf(inputs.moving)}};
}

Inputs withSources(Inputs inputs, bool usesDirectionCosines,
                   const std::function<Source(const Source&, Side)>& replace) {
  const auto placed = [&](const Source& source) {
    return source.withGeometry(asPlaced(source.info().geometry, usesDirectionCosines));
  };
  for (const Side side : {Side::Fixed, Side::Moving}) {
    SideInputs& own = side == Side::Fixed ? inputs.fixed : inputs.moving;
    if (own.points)
      own.points = {own.points->name, worldPointsOf(*own.points, placed(own.images.at(0)).info().geometry)};
    for (Sources* sources : {&own.images, &own.masks}) {
      for (Source& source : *sources) source = replace(placed(source), side);
    }
  }
  return inputs;
}

void warnOfHeaders(const Inputs& inputs, Log& log) {
  for (const Source& source : allOf(inputs)) log.warnings(source.warnings());
}

StageInputs load(const Inputs& inputs, bool usesDirectionCosines) {
  Readings<Image> images{distinct({inputs.fixed.images, inputs.moving.images})};
  Readings<Mask> masks{distinct({inputs.fixed.masks, inputs.moving.masks})};
  parallelParts(static_cast<int>(images.sources.size() + masks.sources.size()), [&](int part) {
    if (const int64_t mask = part - std::ssize(images.sources); mask >= 0) {
      masks.contents[mask] = readMask(masks.sources[mask], usesDirectionCosines);
    } else {
      images.contents[part] = readScalar(images.sources[part], usesDirectionCosines);
    }
  });
  StageInputs loaded{.initial = inputs.initial, .usesDirectionCosines = usesDirectionCosines};
  images.handOut(inputs.fixed.images, loaded.fixed, loaded.moreFixed.images);
  images.handOut(inputs.moving.images, loaded.moving, loaded.moreMoving.images);
  masks.handOut(inputs.fixed.masks, loaded.fixedMask, loaded.moreFixed.masks);
  masks.handOut(inputs.moving.masks, loaded.movingMask, loaded.moreMoving.masks);
  loadPoints(inputs, loaded);
  return loaded;
}

void loadNamedImages(const Inputs& inputs, const StagePlan& plan, StageInputs& loaded, Log& log) {
  const int dimension = loaded.fixed.geometry().dimension;
  for (const TermPlan& term : plan.levels.front().terms) {
    for (const auto& [key, name, warningOf] : term.metric.namedImages) {
      if (loaded.namedImages.contains(name)) continue;
      try {
        if (!inputs.imageNamed) throw Error("it is not among the inputs.");
        const Image image = readScalar(inputs.imageNamed(name), loaded.usesDirectionCosines);
        if (image.geometry().dimension != dimension) {
          throw Error("it is {}-D ({}). Give a {}-D image, like the fixed one.", image.geometry().dimension,
                      image.geometry().sizeText(), dimension);
        }
        loaded.namedImages.emplace(name, image);
        if (const std::string warning = warningOf != nullptr ? warningOf(image) : ""; !warning.empty())
          log.warning("{}: {}", name, warning);
      } catch (const Error& problem) {
        plan.keys.reject(key, "names an image that cannot be used: {}", problem.what());
      }
    }
  }
}

void loadSlidingLabels(const Inputs& inputs, const StagePlan& plan, StageInputs& loaded) {
  const std::optional<std::string> name = plan.model->slidingLabelsFile();
  if (!name) return;
  if (name->empty() || !inputs.labelsNamed) {
    plan.keys.reject("Transform",
                     "needs an image of the regions that slide. Give it with -labels, or with the key {}.",
                     SlidingTransform::labelsKey);
  }
  loaded.slidingLabels = std::make_shared<SlidingLabels>(
      inputs.labelsNamed(*name), loaded.fixed.geometry().dimension, loaded.usesDirectionCosines);
}

}  // namespace warpix
