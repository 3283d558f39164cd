#include "Components/Registrations/JobInputs.h"

#include <algorithm>
#include <map>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/ImageSource.h"
#include "Common/IO/PointFile.h"
#include "Common/Image/Luminance.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

Image readPlaced(const ImageSource& source, bool usesDirectionCosines) {
  const Image image = source.readWithGaps();
  return usesDirectionCosines ? image : image.withGeometry(image.geometry().withoutDirection());
}

Mask readMask(const RegistrationJob& job, const fs::path& path, bool usesDirectionCosines) {
  Mask mask(readPlaced(job.sourceOf(path), usesDirectionCosines));
  if (!mask.boundingBox())
    throw Error("The mask {} is empty. Give one with non-zero voxels where the images should match, or none.",
                path.string());
  return mask;
}

// Reads files side by side, and each only once, however many metrics it is given to.
template <class Content>
class Readings {
 public:
  template <class Read>
  void add(const std::vector<fs::path>& paths, std::vector<std::function<void()>>& readers, Read read) {
    for (const fs::path& path : paths) {
      const auto [entry, isNew] = contents_.try_emplace(path);
      if (isNew) readers.emplace_back([&content = entry->second, &path, read] { content = read(path); });
    }
  }

  template <class First>
  void handOut(const std::vector<fs::path>& paths, First& first, std::vector<Content>& more) const {
    for (size_t number = 0; number < paths.size(); ++number) {
      const Content& content = *contents_.at(paths[number]);
      if (number == 0) {
        first = content;
      } else {
        more.push_back(content);
      }
    }
  }

 private:
  std::map<fs::path, std::optional<Content>> contents_;
};

std::vector<Vector> readWorldPoints(const fs::path& path, const Geometry& grid, Log& log) {
  PointFile file = readPointFile(path, grid.dimension, log);
  if (file.points.empty()) throw Error("{} holds no points. Give at least one pair.", path.string());
  const AffineMap toWorld = file.holdsIndices ? indexToWorld(grid) : AffineMap{};
  for (Vector& point : file.points) {
    if (!point.allFinite()) {
      throw Error("{}: point {} has no position. Remove it, and its partner from the other file.",
                  path.string(), &point - file.points.data() + 1);
    }
    point.tail(spaceAxes - grid.dimension).setZero();  // a mesh has a z in 2-D too
    point = toWorld(point);
  }
  return std::move(file.points);
}

void readPointSets(const RegistrationJob& job, StageInputs& inputs, Log& log) {
  if (job.fixed.points) inputs.fixedPoints = readWorldPoints(*job.fixed.points, inputs.fixed.geometry(), log);
  if (job.moving.points)
    inputs.movingPoints = readWorldPoints(*job.moving.points, inputs.moving.geometry(), log);
  if (!job.fixed.points || !job.moving.points || inputs.fixedPoints.size() == inputs.movingPoints.size())
    return;
  throw Error("{} holds {} points, but {} holds {}. List the same points in both, in the same order.",
              job.fixed.points->string(), inputs.fixedPoints.size(), job.moving.points->string(),
              inputs.movingPoints.size());
}

}  // namespace

JobHeaders readJobHeaders(const RegistrationJob& job, Log& log) {
  std::map<fs::path, Geometry> grids;
  const auto gridOf = [&](const fs::path& path) {
    if (!grids.contains(path)) {
      const ImageSource source = job.sourceOf(path);
      for (const std::string& warning : source.warnings()) log.warning(warning);
      grids.emplace(path, source.info().geometry);
    }
    return grids.at(path);
  };
  const fs::path& first = job.fixed.images.front();
  const Geometry fixed = gridOf(first);
  if (fixed.dimension < 2 || fixed.dimension > spaceAxes) {
    throw Error(
        "{} is a {}-D image ({}), and warpix registers images of 2 to 4 axes. Extract one volume from it.",
        first.string(), fixed.dimension, fixed.sizeText());
  }
  const auto matchingHeader = [&](const fs::path& path) {
    const Geometry other = gridOf(path);
    if (other.dimension == fixed.dimension) return other;
    throw Error(
        "{} is {}-D ({}), but the fixed image {} is {}-D ({}). Give images and masks of one dimension.",
        path.string(), other.dimension, other.sizeText(), first.string(), fixed.dimension, fixed.sizeText());
  };
  JobHeaders headers{fixed, matchingHeader(job.moving.images.front())};
  const auto readMore = [&](const SideFiles& files, std::vector<Geometry>& more) {
    std::ranges::for_each(files.masks, matchingHeader);
    std::transform(files.images.begin() + 1, files.images.end(), std::back_inserter(more), matchingHeader);
  };
  readMore(job.fixed, headers.more.fixed);
  readMore(job.moving, headers.more.moving);
  return headers;
}

StoredTransform readInitialTransform(const RegistrationJob& job, int dimension, bool usesDirectionCosines,
                                     Log& log) {
  if (!job.initialTransform) return {};
  StoredTransform stored = readTransformFile(*job.initialTransform, {dimension, usesDirectionCosines});
  for (const std::string& warning : stored.warnings) log.warning(warning);
  return stored;
}

StageInputs readJobInputs(const RegistrationJob& job, bool usesDirectionCosines, Log& log) {
  StageInputs inputs;
  Readings<Image> images;
  Readings<Mask> masks;
  std::vector<std::function<void()>> readers;
  for (const SideFiles* files : {&job.fixed, &job.moving}) {
    images.add(files->images, readers, [&](const fs::path& path) {
      return scalarImageOf(readPlaced(job.sourceOf(path), usesDirectionCosines), path);
    });
    masks.add(files->masks, readers,
              [&](const fs::path& path) { return readMask(job, path, usesDirectionCosines); });
  }
  parallelParts(static_cast<int>(readers.size()), [&](int reader) { readers[reader](); });
  images.handOut(job.fixed.images, inputs.fixed, inputs.moreFixed.images);
  images.handOut(job.moving.images, inputs.moving, inputs.moreMoving.images);
  masks.handOut(job.fixed.masks, inputs.fixedMask, inputs.moreFixed.masks);
  masks.handOut(job.moving.masks, inputs.movingMask, inputs.moreMoving.masks);
  readPointSets(job, inputs, log);
  return inputs;
}

void readNamedImages(const StagePlan& plan, bool usesDirectionCosines, StageInputs& inputs) {
  const int dimension = inputs.fixed.geometry().dimension;
  for (const TermPlan& term : plan.levels.front().terms) {
    for (const auto& [key, path] : term.metric.namedImages) {
      if (inputs.namedImages.contains(path)) continue;
      try {
        const Image image =
            scalarImageOf(readPlaced(ImageSource(fs::path(path)), usesDirectionCosines), path);
        if (image.geometry().dimension != dimension) {
          throw Error("it is {}-D ({}). Give a {}-D image, like the fixed one.", image.geometry().dimension,
                      image.geometry().sizeText(), dimension);
        }
        inputs.namedImages.emplace(path, image);
      } catch (const Error& problem) {
        plan.keys.reject(key, fmt::format("names an image that cannot be used: {}", problem.what()));
      }
    }
  }
}

}  // namespace warpix
