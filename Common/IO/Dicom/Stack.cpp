#include "Common/IO/Dicom/Stack.h"

#include <algorithm>
#include <set>

#include "Common/IO/Files.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

using Eigen::Vector3d;
using Frames = std::vector<DicomFrame>;

void setAxis(Geometry& grid, int axis, const Vector3d& along) {
  for (int row = 0; row < 3; ++row) grid.direction[row][axis] = along[row] / along.norm() + 0.0;
}

Geometry planeOf(const DicomFrame& frame) {
  const DicomDataSet& tags = frame.file->tags;
  Geometry plane{.dimension = 3,
                 .size = {tags.count(DicomTag::Columns, 0), tags.count(DicomTag::Rows, 0), 1, 1, 1}};
  std::ranges::copy(frame.spacing, plane.spacing.begin());
  std::copy_n(frame.position.data(), 3, plane.origin.begin());
  setAxis(plane, 0, frame.right);
  setAxis(plane, 1, frame.down);
  setAxis(plane, 2, frame.right.cross(frame.down));
  return plane;
}

void requireLikeFrames(const Frames& frames) {
  const Geometry first = planeOf(frames.front());
  requireSoundHeader({first});
  for (const DicomFrame& frame : frames) {
    Geometry moved = planeOf(frame);
    moved.origin = first.origin;
    const bool hasSameSize = moved.size == first.size;
    if (hasSameSize && liesLike(first, moved)) continue;
    throw Error("its slices {} and {} differ in {}. {}.", frames.front().name(), frame.name(),
                hasSameSize ? "orientation or pixel spacing" : "size",
                frame.file == frames.front().file
                    ? "Split the file into its stacks, with dcm2niix for example"
                    : "Put each stack of slices in a folder of its own");
  }
}

// The frames at each position. These run along the normal, unless a file's offsets run against it.
std::vector<Frames> byPosition(Frames frames) {
  const DicomFrame first = frames.front();
  Vector3d up = first.normal();
  const bool isOneRun = first.offset != DicomFrame::Offset::None && frames.back().file == first.file;
  if (isOneRun && (frames.back().position - first.position).dot(up) < 0) up = -up;
  const auto height = [&](const DicomFrame& frame) { return frame.position.dot(up); };
  std::ranges::stable_sort(frames, {}, height);
  std::vector<Frames> positions;
  const double rounding = std::min(0.01 * first.spacing[0], 0.01);
  for (DicomFrame& frame : frames) {
    if (positions.empty() || height(frame) - height(positions.back().front()) > rounding)
      positions.emplace_back();
    positions.back().push_back(std::move(frame));
  }
  return positions;
}

// Leaves the frames of one file at each position.
void dropCopies(std::vector<Frames>& positions, std::vector<std::string>& warnings) {
  std::set<const DicomFile*> all, copies;
  for (Frames& frames : positions) {
    const DicomFrame first = frames.front();
    for (const DicomFrame& frame : frames) {
      all.insert(frame.file.get());
      if (frame.file == first.file || !copies.insert(frame.file.get()).second) continue;
      if (InputFile(first.file->path).text() == InputFile(frame.file->path).text()) continue;
      throw Error(
          "it has repeated slices: {} and {} lie at the same position, as several echoes, phases or time "
          "points do. Put the slices of one volume in a folder of their own.",
          first.name(), frame.name());
    }
    std::erase_if(frames, [&](const DicomFrame& frame) { return frame.file != first.file; });
  }
  if (!copies.empty())
    warnings.push_back(
        fmt::format("copies of other files are left out: {} of {} files.", copies.size(), all.size()));
}

// Each position must have one frame of each time point, echo or segment, which come in the same order.
void sortIntoVolumes(std::vector<Frames>& positions) {
  const auto order = [](const DicomFrame& frame) { return std::tie(frame.volume, frame.rank); };
  const auto irregular = [](std::string_view symptom) {
    return Error(
        "its frames make no regular series of volumes: {}. Split the file, with dcm2niix for example.",
        symptom);
  };
  for (Frames& frames : positions) std::ranges::stable_sort(frames, {}, order);
  const Frames& first = positions.front();
  for (const Frames& frames : positions) {
    if (frames.size() != first.size()) {
      throw irregular(fmt::format("{} lie at the position of {}, and {} at that of {}", first.size(),
                                  first.front().name(), frames.size(), frames.front().name()));
    }
    if (const auto twin = std::ranges::adjacent_find(frames, {}, order); twin != frames.end()) {
      throw irregular(fmt::format("{} and {} lie at the same position, and nothing tells them apart",
                                  twin->name(), std::next(twin)->name()));
    }
    for (size_t at = 0; at < frames.size(); ++at) {
      if (frames.size() == 1 ? frames[at].segment() == first[at].segment()
                             : frames[at].volume == first[at].volume)
        continue;
      throw irregular(fmt::format("{} and {} are of different time points, echoes or segments",
                                  first[at].name(), frames[at].name()));
    }
  }
}

Error unevenSlices(std::span<const DicomFrame> slices, const Geometry& grid) {
  const auto stepAfter = [&](size_t at) { return (slices[at + 1].position - slices[at].position).norm(); };
  size_t shortest = 0, longest = 0;
  for (size_t at = 1; at + 1 < slices.size(); ++at) {
    if (stepAfter(at) < stepAfter(shortest)) shortest = at;
    if (stepAfter(at) > stepAfter(longest)) longest = at;
  }
  const auto describe = [&](size_t at) {
    return fmt::format("{:.4g} mm from {} to {}", stepAfter(at), slices[at].name(), slices[at + 1].name());
  };
  const double tilt = skewOf(grid);
  return Error(
      "its slices are unevenly spaced or out of line, or some are missing: the steps range from {}, to {}{}. "
      "{}.",
      describe(shortest), describe(longest),
      tilt < 0.1 ? "" : fmt::format(", with a gantry tilt of {:.1f} degrees", tilt),
      slices.front().file == slices.back().file ? "Export it again, with even steps and without gaps"
                                                : "Add the missing files, keep an evenly spaced part, or "
                                                  "resample the series, with dcm2niix for example");
}

// Of the first volume, on which all others must lie.
Geometry gridOf(const Frames& frames, size_t sliceCount, std::vector<std::string>& warnings) {
  const DicomFrame& first = frames.front();
  Geometry grid = planeOf(first);
  grid.size[2] = static_cast<int64_t>(sliceCount);
  const Vector3d span = frames[sliceCount - 1].position - first.position, normal = first.normal();
  const auto gaps = static_cast<double>(std::max<size_t>(sliceCount - 1, 1));
  // Some scanners round positions to a tenth of a millimetre.
  const double step = sliceCount > 1 ? span.norm() / gaps : grid.spacing[0];
  const double tolerance = std::clamp(0.1, step / 100, step / 5);
  const bool isTilted = span.cross(normal).norm() > std::min(tolerance, grid.spacing[0] / 4);
  if (sliceCount > 1) {
    grid.spacing[2] = isTilted ? step : std::abs(span.dot(normal)) / gaps;
    setAxis(grid, 2, isTilted ? span : Vector3d(normal * std::copysign(1, span.dot(normal))));
  }
  for (size_t at = 0; at < frames.size(); ++at) {
    const Vector3d onGrid = first.position + span * (static_cast<double>(at % sliceCount) / gaps);
    if ((frames[at].position - onGrid).norm() <= tolerance) continue;
    throw unevenSlices(at < sliceCount ? std::span(frames).first(sliceCount) : frames, grid);
  }
  if (isTilted) {
    warnings.push_back(fmt::format(
        "its slices have a gantry tilt of {:.1f} degrees. Each voxel keeps its true position, on axes that "
        "are not at right angles. Programs that discard the tilt, such as ITK's series reader, place them "
        "differently.",
        skewOf(grid)));
  }
  return grid;
}

// Nothing unless the frames follow each other at even times.
std::optional<double> timeStepOf(const Frames& frames) {
  if (!std::ranges::all_of(frames, [](const DicomFrame& frame) { return frame.seconds.has_value(); }))
    return std::nullopt;
  const double start = frames.front().seconds.value_or(0);
  const double step = (frames.back().seconds.value_or(0) - start) / static_cast<double>(frames.size() - 1);
  for (size_t at = 0; at < frames.size(); ++at) {
    if (!(std::abs(frames[at].seconds.value_or(0) - start - step * static_cast<double>(at)) < step / 10))
      return std::nullopt;
  }
  return step;
}

}  // namespace

DicomStack stackOf(Frames frames, std::vector<std::string>& warnings) {
  requireLikeFrames(frames);
  std::vector<Frames> positions = byPosition(std::move(frames));
  dropCopies(positions, warnings);
  sortIntoVolumes(positions);
  const size_t volumes = positions.front().size();
  DicomStack stack;
  for (size_t volume = 0; volume < volumes; ++volume) {
    for (const Frames& atOnePosition : positions) stack.frames.push_back(atOnePosition[volume]);
  }
  stack.grid = gridOf(stack.frames, positions.size(), warnings);
  const DicomFrame& first = stack.frames.front();
  stack.tags.statesVoxelSize = first.hasSpacing && first.offset != DicomFrame::Offset::Unknown;
  stack.tags.statesPixelSize = first.hasSpacing;
  stack.tags.statesAxes = first.hasOrientation;
  if (volumes == 1) return stack;
  stack.grid.dimension = 4;
  stack.grid.size[3] = static_cast<int64_t>(volumes);
  if (const std::optional<double> step = timeStepOf(positions.front())) {
    stack.grid.spacing[3] = *step;
    stack.tags.time = TimeAxis{3, 1};
  }
  return stack;
}

}  // namespace warpix
