#include "Common/IO/Dicom/Frames.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "Common/Base/Words.h"
#include "Common/IO/Compression.h"
#include "Common/IO/Files.h"
#include "Common/IO/FormatsModule.h"

namespace warpix {
namespace {

using Eigen::Vector3d;
using enum DicomTag;

// The elements that hold for one frame: those of its functional groups, of the shared ones and of the file
// (PS3.3 C.7.6.16). Nuclear medicine has its place with the detector (C.8.4.11).
class FrameTags {
 public:
  FrameTags(const DicomDataSet& file, int64_t frame) {
    const auto addMacros = [&](const DicomDataSet& group) {
      for (const auto& [tag, items] : group.sequences) sets_.push_back(&items.front());
    };
    if (const auto own = file.items(PerFrameFunctionalGroupsSequence); !own.empty()) addMacros(own[frame]);
    for (const DicomDataSet& shared : file.items(SharedFunctionalGroupsSequence)) addMacros(shared);
    groupCount_ = sets_.size();
    sets_.push_back(&file);
    if (const auto detectors = file.items(DetectorInformationSequence); !detectors.empty())
      sets_.push_back(&detectors.front());
  }

  const DicomDataSet& holderOf(DicomTag tag) const {
    const auto found = std::ranges::find_if(sets_, [&](const DicomDataSet* set) { return set->has(tag); });
    return found != sets_.end() ? **found : *sets_[groupCount_];
  }

  std::optional<double> number(DicomTag tag) const { return holderOf(tag).number(tag); }

  // Of the first of these elements that has any.
  std::vector<double> numbers(std::initializer_list<DicomTag> tags) const {
    for (const DicomTag tag : tags) {
      if (std::vector<double> found = holderOf(tag).numbers(tag); !found.empty()) return found;
    }
    return {};
  }

 private:
  std::vector<const DicomDataSet*> sets_;
  size_t groupCount_;
};

// Ultrasound calibrates regions of its picture. They count if all that are in centimetres agree.
std::optional<std::array<double, 2>> regionSpacingOf(const DicomDataSet& file) {
  constexpr double centimetres = 3;
  std::optional<std::array<double, 2>> spacing;
  for (const DicomDataSet& region : file.items(SequenceOfUltrasoundRegions)) {
    if (region.number(PhysicalUnitsXDirection) != centimetres ||
        region.number(PhysicalUnitsYDirection) != centimetres)
      continue;
    const std::array own{10 * std::abs(region.number(PhysicalDeltaX).value_or(0)),
                         10 * std::abs(region.number(PhysicalDeltaY).value_or(0))};
    if (own[0] * own[1] == 0 || (spacing && own != *spacing)) return std::nullopt;
    spacing = own;
  }
  return spacing;
}

// The elements give the step between rows first.
void setSpacing(DicomFrame& frame, const FrameTags& tags) {
  frame.hasSpacing = true;
  for (const DicomTag tag :
       {PixelSpacing, ImagePlanePixelSpacing, ImagerPixelSpacing, NominalScannedPixelSpacing}) {
    std::vector<double> steps = tags.numbers({tag});
    std::erase(steps, 0);
    if (steps.empty()) continue;
    frame.spacing = {std::abs(steps[steps.size() > 1 ? 1 : 0]), std::abs(steps[0])};
    return;
  }
  if (const auto spacing = regionSpacingOf(frame.file->tags)) {
    frame.spacing = *spacing;
    return;
  }
  frame.hasSpacing = false;
  const std::vector<double> ratio = tags.numbers({PixelAspectRatio});
  if (ratio.size() == 2 && ratio[0] > 0 && ratio[1] > 0) frame.spacing[1] = ratio[0] / ratio[1];
}

void setPlane(DicomFrame& frame, const FrameTags& tags) {
  const auto position = tags.numbers({ImagePositionPatient, ImagePositionVolume, ImagePosition});
  const auto cosines = tags.numbers({ImageOrientationPatient, ImageOrientationVolume, ImageOrientation});
  frame.hasPosition = !position.empty();
  frame.hasOrientation = std::ranges::any_of(cosines, [](double cosine) { return cosine != 0; });
  if ((frame.hasPosition && position.size() != 3) || (frame.hasOrientation && cosines.size() != 6))
    throw damagedFile("its position or its orientation is incomplete");
  if (frame.hasPosition) frame.position = Vector3d(position.data());
  if (!frame.hasOrientation) return;
  frame.right = Vector3d(cosines.data()).normalized();
  frame.down = Vector3d(cosines.data() + 3).normalized();
}

// The time of day in YYYYMMDDHHMMSS.FFFFFF&ZZXX.
std::optional<double> secondsIn(std::string_view dateTime) {
  if (dateTime.size() < 14) return std::nullopt;
  const auto field = [&](size_t at, size_t length) {
    return leadingNumber<double>(dateTime.substr(at, length)).value_or(0);
  };
  return field(8, 2) * 3600 + field(10, 2) * 60 + field(12, 9);
}

void setVolume(DicomFrame& frame, const FrameTags& tags) {
  for (const DicomTag tag : {ReferencedSegmentNumber, TemporalPositionIndex, EffectiveEchoTime})
    frame.volume.push_back(tags.number(tag).value_or(0));
  frame.seconds = tags.number(TemporalPositionTimeOffset);
  if (const auto delay = tags.number(NominalCardiacTriggerDelayTime); delay && !frame.seconds)
    frame.seconds = *delay / 1000;
  if (!frame.seconds)
    frame.seconds = secondsIn(tags.holderOf(FrameAcquisitionDateTime).text(FrameAcquisitionDateTime));
  frame.rank = tags.numbers({DimensionIndexValues});
  frame.rank.push_back(frame.seconds.value_or(0));
  frame.rank.push_back(tags.number(DiffusionBValue).value_or(0));
}

DicomFrame frameOf(const std::shared_ptr<const DicomFile>& file, int64_t number) {
  const FrameTags tags(file->tags, number);
  DicomFrame frame{file, number};
  setSpacing(frame, tags);
  setPlane(frame, tags);
  setVolume(frame, tags);
  if (const std::optional<double> scaling = file->tags.number(DoseGridScaling)) {
    frame.slope = *scaling;
  } else {
    frame.slope = tags.number(RescaleSlope).value_or(1);
    frame.intercept = tags.number(RescaleIntercept).value_or(0);
  }
  if (frame.slope == 0) frame.slope = 1;  // as some writers have it for none
  return frame;
}

// A value for each frame, or none.
std::vector<double> perFrame(const DicomDataSet& file, DicomTag tag) {
  std::vector<double> values = file.numbers(tag);
  if (!values.empty() && std::ssize(values) < file.frameCount())
    throw damagedFile(fmt::format("it places {} of its {} frames", values.size(), file.frameCount()));
  return values;
}

// PS3.3 C.8.8.3.2: the offsets start at 0, or else are the patient's z and start at that of the position.
std::vector<double> doseOffsetsOf(const DicomFrame& first) {
  std::vector<double> offsets = perFrame(first.file->tags, GridFrameOffsetVector);
  constexpr double rounding = 0.01;
  if (offsets.empty() || std::abs(offsets[0]) < rounding) return offsets;
  const double up = first.normal().z(), start = offsets[0];
  if (std::abs(start - first.position.z()) > rounding || std::abs(up) < 1 - 1e-6) {
    throw Error(
        "its GridFrameOffsetVector starts at {}, which is neither 0 nor the z of an axial first frame, so "
        "the "
        "frames have no one place. Export the dose again.",
        start);
  }
  for (double& offset : offsets) offset = (offset - start) / up;
  return offsets;
}

// Along the normal, from the first frame. Empty if the file does not say.
std::vector<double> offsetsOf(const DicomFrame& first) {
  const DicomDataSet& file = first.file->tags;
  if (std::vector<double> offsets = doseOffsetsOf(first); !offsets.empty()) return offsets;
  if (std::vector<double> offsets = perFrame(file, SliceLocationVector); !offsets.empty()) {
    const double start = offsets[0];
    for (double& offset : offsets) offset -= start;
    if (offsets.back() != 0) return offsets;
  }
  // A negative step stacks the frames against the normal (C.8.4.15).
  const FrameTags tags(file, 0);
  double step = tags.number(SpacingBetweenSlices).value_or(0);
  if (step == 0 && !file.has(FrameTime)) step = tags.number(SliceThickness).value_or(0);
  if (step == 0) return {};
  const std::vector<double> slices = perFrame(file, SliceVector);
  std::vector<double> offsets(file.frameCount());
  for (size_t at = 0; at < offsets.size(); ++at)
    offsets[at] = step * (slices.empty() ? static_cast<double>(at) : slices[at] - 1);
  return offsets;
}

// For a file that gives all its frames one position, or none.
void stackByOffsets(std::vector<DicomFrame>& frames) {
  const std::vector<double> offsets = offsetsOf(frames.front());
  const std::vector<double> timeSlots = perFrame(frames.front().file->tags, TimeSlotVector);
  const bool isGatedVolume =
      !timeSlots.empty() && !offsets.empty() && frames.front().file->tags.has(SliceVector);
  for (DicomFrame& frame : frames) {
    frame.offset = offsets.empty() ? DicomFrame::Offset::Unknown : DicomFrame::Offset::Stated;
    frame.position +=
        frame.normal() * (offsets.empty() ? static_cast<double>(frame.number) : offsets[frame.number]);
    if (isGatedVolume) frame.volume.push_back(timeSlots[frame.number]);
  }
}

bool hasOwnPositions(const DicomDataSet& file) {
  const auto own = file.items(PerFrameFunctionalGroupsSequence);
  return !own.empty() && std::ranges::any_of(own.front().sequences, [](const auto& macro) {
    return macro.second.front().has(ImagePositionPatient) || macro.second.front().has(ImagePositionVolume);
  });
}

// A segmentation may leave out frames that are empty. Each segment gets all from the lowest to the highest.
void addOmittedFrames(std::vector<DicomFrame>& frames) {
  const DicomFrame first = frames.front();
  const auto height = [&](const DicomFrame& frame) {
    return (frame.position - first.position).dot(first.normal());
  };
  const auto [lowest, highest] = std::ranges::minmax(frames, {}, height);
  const double span = height(highest) - height(lowest);
  const FrameTags tags(first.file->tags, 0);
  const double step =
      std::abs(tags.number(SpacingBetweenSlices).value_or(tags.number(SliceThickness).value_or(0)));
  const double gaps = std::round(span / step);
  std::map<std::vector<double>, std::set<double>> slicesOf;
  for (const DicomFrame& frame : frames) {
    const double slice = gaps == 0 ? 0 : (height(frame) - height(lowest)) / span * gaps;
    if (!(std::abs(slice - std::round(slice)) < 0.1)) return;  // the stated step is not that of the frames
    slicesOf[frame.volume].insert(std::round(slice));
  }
  // A thickness may be less than the step, and so counts only if two frames are that close.
  const auto hasNeighbours = [](const auto& entry) {
    return std::ranges::any_of(entry.second, [&](double slice) { return entry.second.contains(slice + 1); });
  };
  if (gaps > 0 && !tags.number(SpacingBetweenSlices) && std::ranges::none_of(slicesOf, hasNeighbours)) return;
  if ((gaps + 1) * static_cast<double>(slicesOf.size()) > 1 << 17)
    throw damagedFile("its frames lie too far apart");
  DicomFrame empty = first;
  empty.isOmitted = true;
  for (const auto& [volume, slices] : slicesOf) {
    empty.volume = volume;
    for (int slice = 0; slice <= gaps; ++slice) {
      empty.position = lowest.position + (highest.position - lowest.position) * (slice / std::max(gaps, 1.0));
      if (!slices.contains(slice)) frames.push_back(empty);
    }
  }
}

// A deflated file has to be inflated before its header can say how large it is.
size_t inflatedBytesOf(const std::filesystem::path& path) {
  const InputFile file(path);
  const bool isDeflated = file.text(0, 1024).find("1.2.840.10008.1.2.1.99") != std::string::npos;
  return isDeflated ? file.size() * bestDeflateRatio / 4 : 0;
}

}  // namespace

std::string DicomFrame::name() const {
  const std::string name = file->path.filename();
  return file->tags.frameCount() == 1 ? name : fmt::format("frame {} of {}", number + 1, name);
}

std::vector<DicomFrame> readDicomFrames(const std::filesystem::path& path) {
  const auto file = std::make_shared<const DicomFile>(
      DicomFile{path, askModuleFor<DicomDataSet>(ModuleTask::ReadDicomTags, path, inflatedBytesOf(path))});
  const DicomDataSet& tags = file->tags;
  if (!tags.has(PixelData) && !tags.has(FloatPixelData) && !tags.has(DoubleFloatPixelData)) return {};
  const int64_t count = tags.frameCount(),
                described = std::ssize(tags.items(PerFrameFunctionalGroupsSequence));
  if (std::min({tags.count(Rows, 0), tags.count(Columns, 0), tags.count(BitsAllocated, 0),
                tags.count(SamplesPerPixel, 1)}) == 0)
    throw damagedFile("its header gives the pixels no size");
  if (described != 0 && described < count)
    throw damagedFile(fmt::format("it describes {} frames and has {}", described, count));
  std::vector<DicomFrame> frames;
  frames.reserve(count);
  for (int64_t number = 0; number < count; ++number) frames.push_back(frameOf(file, number));
  // The time points or echoes of a single slice may share its position.
  const bool isOneSlice = frames.front().hasPosition && frames.front().volume != frames.back().volume;
  if (count > 1 && !hasOwnPositions(tags) && !isOneSlice) stackByOffsets(frames);
  if (tags.has(SegmentationType) && hasOwnPositions(tags)) addOmittedFrames(frames);
  return frames;
}

}  // namespace warpix
