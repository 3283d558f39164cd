#include "Jobs/Series/AlignedSeries.h"

#include <mutex>

#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/Image/Directions.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Registrations/PixelDefaults.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Register/ResultFormat.h"

namespace warpix {
namespace {

// Of the sound frames. Sums of floats in double are exact enough for their order not to show.
class MeanOfFrames {
 public:
  MeanOfFrames(ImageInfo series, std::span<const FrameResult> results) : results_(results) {
    series.geometry = frameGridOf(series.geometry);
    series.pixelType = PixelType::Float64;
    sums_ = Image(series);
    std::ranges::fill(sums_.values<double>(), 0);
  }

  // Whole frames, or one run of a frame's voxels. From any thread.
  void add(const Image& part, const Index& start) {
    const int last = sums_.geometry().dimension;
    Region place{start, part.geometry().size};
    const int64_t first = std::exchange(place.start[last], 0), frames = std::exchange(place.size[last], 1);
    auto* sums = reinterpret_cast<double*>(contiguousBytes(sums_, place).data());
    const int64_t length = place.voxelCount() * part.info().channels;
    const std::scoped_lock lock(mutex_);
    voxelCount_ += part.geometry().voxelCount();
    visitPixelType(part.pixelType(), [&]<class T>(T) {
      parallelFor(length, 1 << 13, [&](int64_t begin, int64_t end) {
        using Values = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;
        for (int64_t frame = 0; frame < frames; ++frame) {
          if (!results_[first + frame].isSound()) continue;
          Eigen::Map<Eigen::ArrayXd>(sums + begin, end - begin) +=
              Values(part.values<T>().data() + frame * length + begin, end - begin).template cast<double>();
        }
      });
    });
  }

  // Not if a device has given up, and some parts have come twice.
  bool isExact() const { return voxelCount_ == sums_.geometry().voxelCount() * std::ssize(results_); }

  Image mean(PixelType type) && {
    const auto count = static_cast<double>(std::max<size_t>(soundAmong(results_).size(), 1));
    for (double& sum : sums_.values<double>()) sum /= count;
    return convertPixels(sums_, type);
  }

 private:
  std::span<const FrameResult> results_;
  Image sums_;
  std::mutex mutex_;
  int64_t voxelCount_ = 0;
};

}  // namespace

AlignedSeries::AlignedSeries(const SeriesJob& job, const OpenSeries& open, Log& log)
    : job_(job), open_(open) {
  ImageInfo info = open.stack.whole.info();
  info.geometry = open.aligned;
  info.pixelType = job.result.pixelType.value_or(info.pixelType);
  format_ = job.format.value_or(resultFormatLike(open.formatModel.name(), info, steadyHostMemory()));
  format_.erase(0, format_.find_first_not_of('.'));
  makesMean_ = !std::holds_alternative<ToNeighbours>(job.reference) &&
               info.valueCount() / open.stack.frames.size() * sizeof(double) < steadyHostMemory() / 4;
  planImage(transformOf({}), open.stack.whole, job.result, log);  // refuses impossible options
  if (job.outputFolder.empty()) return;
  checkWritable(info, pathOf("aligned"));
  if (!ImageStream::supports(pathOf("aligned"), false))
    checkFitsMemory(info, pathOf("aligned"), cappedHostMemory());
}

std::filesystem::path AlignedSeries::pathOf(std::string_view stem) const {
  return job_.outputFolder / fmt::format("{}.{}", stem, format_);
}

std::vector<std::filesystem::path> AlignedSeries::files() const {
  std::vector files{pathOf("aligned")};
  if (makesMean_) files.push_back(pathOf("mean"));
  return files;
}

FittedTransform AlignedSeries::transformOf(TransformChain chain) const {
  ParameterMap keys("the series");
  keys.set("ResampleInterpolator", "FinalReducedDimensionBSplineInterpolator");
  keys.set("DefaultPixelValueFromBackground", true);
  keys.set("ResultImageFormat", format_);
  return transformOn(open_.aligned, std::move(chain), open_.usesDirections, ResultImage(keys),
                     Coordinates::Stated, open_.stack.whole.info().geometry);
}

void AlignedSeries::make(const SeriesResult& result, SeriesOutcome& outcome, Devices& devices,
                         Log& log) const {
  const Geometry placed = asPlaced(open_.aligned, open_.usesDirections);
  FittedTransform& transform = outcome.transform = transformOf(chainOf(result, placed));
  WarpFile file{planImage(transform, open_.stack.whole, job_.result, log), pathOf("aligned")};
  padWithBackground(file.plan);
  ResultImage settings(transform.keys);
  settings.chooseType(open_.stack.whole.info().pixelType);
  settings.chooseBackground(file.plan.settings.defaultValue);
  transform.adopt(settings);

  const TransformChain chain = ontoStack(transform.chain, open_.stack, open_.aligned, open_.usesDirections);
  const Warp warp = file.plan.warp(chain);
  const Output output{"the aligned series", open_.aligned};
  const ImageInfo info = resultInfoOf(warp, output);
  std::optional<MeanOfFrames> mean;
  file.isKept = job_.keptImage == KeptImage::Always ||
                (job_.keptImage == KeptImage::IfSmall && isSmallResult(info.geometry, cappedHostMemory()));
  file.stream = [&](const Warp&, const Output&, const Index& tileShape, const PartSink& take, Devices&,
                    Log&) {
    do {
      if (makesMean_) mean.emplace(info, result.frames);
      const auto takeAndAdd = [&](const Image& part, const Index& start) {
        take(part, start);
        if (mean) mean->add(part, start);
      };
      streamWarp(warp, output, tileShape, takeAndAdd, devices, log);
    } while (mean && !mean->isExact());
  };
  if (job_.outputFolder.empty()) {
    if (file.isKept) outcome.image.emplace(info);
    const auto keep = [&](const Image& part, const Index& start) {
      if (outcome.image) paste(part, start, *outcome.image);
    };
    if (file.isKept || makesMean_) file.stream(warp, output, {1, 1, 1, 1, 1}, keep, devices, log);
  } else {
    outcome.image = writeWarp(file, chain, true, devices, log);
    outcome.imageFile = file.path;
  }
  if (!mean) return;
  outcome.mean = std::move(*mean).mean(info.isColour ? info.pixelType : PixelType::Float32);
  if (job_.outputFolder.empty()) return;
  const InPhase writing(Phase::Writing);
  const bool takesFloats = canWrite(outcome.mean->info(), pathOf("mean"));
  writeImage(takesFloats ? *outcome.mean : convertPixels(*outcome.mean, info.pixelType), pathOf("mean"));
  outcome.meanFile = pathOf("mean");
}

}  // namespace warpix
