#include "Jobs/Series/SeriesFiles.h"

#include "Common/Base/Error.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/SeriesFile.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Directions.h"
#include "Common/Image/Mask.h"
#include "Common/Image/ReadOptions.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

Source sourceOf(const FileOr<Source>& image, const ReadOptions& options = {}) {
  const auto* path = std::get_if<fs::path>(&image);
  return path != nullptr ? openImage(*path, options) : withOptions(std::get<Source>(image), options);
}

// An image that belongs with the frames. It may have a last axis of length 1, as if it were a series.
Source besideFrames(const FileOr<Source>& given, const Geometry& frame, bool usesDirections, const char* role,
                    Log& log) {
  Source image = sourceOf(given);
  log.warnings(image.warnings());
  const Geometry& read = image.info().geometry;
  if (read.dimension == frame.dimension + 1 && frameCountOf(read) == 1)
    image = framesOf(image, {image.name()}).frames.front();
  const Geometry grid = image.info().geometry;
  if (grid.dimension != frame.dimension) {
    throw Error("{} has {} voxels, and a frame has {}. Give a {}-D image as the {}.", image.name(),
                grid.sizeText(), frame.sizeText(), frame.dimension, role);
  }
  return image.withGeometry(placedWith(frame, asPlaced(grid, usesDirections)));
}

// Where the frames differ in size, there is room for the largest.
Geometry alignedGridOf(const SeriesInputs& inputs, const Geometry& series) {
  if (const auto* image = std::get_if<Source>(&inputs.reference)) return image->info().geometry;
  if (const auto* frame = std::get_if<ToFrame>(&inputs.reference))
    return inputs.frames[frame->number].info().geometry;
  return frameGridOf(series);
}

}  // namespace

FrameStack stackOf(const std::vector<FileOr<Source>>& series, ReadOptions reading) {
  reading.channel.reset();
  if (series.size() == 1) {
    const auto* path = std::get_if<fs::path>(&series.front());
    return path != nullptr ? openSeries(*path, reading) : framesOf(sourceOf(series.front(), reading));
  }
  std::vector<Source> frames;
  frames.reserve(series.size());
  for (const FileOr<Source>& frame : series) frames.push_back(sourceOf(frame, reading));
  FrameStack stack = stackOf(std::move(frames), "the series", 1);
  stack.hasFrameNames = series.front().index() == 0;
  return stack;
}

std::vector<fs::path> filesOf(const SeriesJob& job) {
  std::vector<FileOr<Source>> inputs = job.series;
  if (job.mask) inputs.push_back(*job.mask);
  if (const auto* image = std::get_if<FileOr<Source>>(&job.reference)) inputs.push_back(*image);
  std::vector<fs::path> files;
  for (const FileOr<Source>& input : inputs) {
    const auto* path = std::get_if<fs::path>(&input);
    if (path == nullptr) continue;
    const std::vector<fs::path> within = frameFilesIn(*path);
    files.insert(files.end(), within.begin(), within.end());
    if (within.empty()) files.push_back(*path);
  }
  return files;
}

OpenSeries openSeries(const SeriesJob& job, Log& log) {
  FrameStack stack = stackOf(job.series, job.reading);
  log.warnings(stack.whole.warnings());
  const Geometry read = stack.whole.info().geometry;
  if (stack.frames.size() < 2)
    throw Error(R"({} has only one frame. Give a series, or use "warpix register" for a pair.)",
                stack.whole.name());
  withOptions(stack.whole.info(), {.channel = job.reading.channel},
              stack.whole.name());  // refuses an absent one
  const bool usesDirections = hasTimeAxis(read);
  const Geometry series = asPlaced(read, usesDirections);
  for (Source& frame : stack.frames) {
    if (!usesDirections) frame = frame.withGeometry(frameGridOf(series));
  }

  SeriesInputs inputs{.frames = stack.frames,
                      .grid = frameGridOf(series),
                      .channel = job.reading.channel,
                      .preset = job.preset,
                      .overrides = job.overrides};
  std::visit(
      [&]<class Reference>(const Reference& own) {
        if constexpr (std::is_same_v<Reference, FileOr<Source>>)
          inputs.reference = besideFrames(own, inputs.grid, usesDirections, "reference", log);
        else
          inputs.reference = own;
      },
      job.reference);
  checkSeries(inputs);
  inputs.grid = alignedGridOf(inputs, series);
  if (job.mask) {
    const Source& mask =
        inputs.mask.emplace(besideFrames(*job.mask, inputs.grid, usesDirections, "mask", log).loaded());
    if (!Mask(mask.readWithGaps()).boundingBoxOn(inputs.grid))
      throw Error("The mask {} covers nothing of the reference. Give one that lies on it.", mask.name());
  }

  Geometry aligned = inputs.grid == frameGridOf(series) ? read : withFramesOf(inputs.grid, read);
  if (!usesDirections) aligned.direction = read.direction;
  const Source model = stack.hasFrameNames ? stack.frames.front() : stack.whole;
  return {std::move(stack), std::move(inputs), aligned, usesDirections, model};
}

}  // namespace warpix
