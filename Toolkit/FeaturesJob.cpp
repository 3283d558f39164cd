#include "Toolkit/FeaturesJob.h"

#include <cmath>

#include "Common/Base/Log.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Stopwatch.h"
#include "Common/Compute/Devices.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/OutputChecks.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Filters/Conversion.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Toolkit/Access.h"
#include "Toolkit/Lengths.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

enum PassStage { Filters, Histograms, Blocks, Classifier, Upload, Download, stageCount };
using StageSeconds = std::array<double, stageCount>;

std::string tableOf(const StageSeconds& seconds, int passes) {
  constexpr std::array<const char*, stageCount> names{"Filter bank", "Cell histograms", "Block normalisation",
                                                      "Classifier",  "Upload",          "Download"};
  std::string table = fmt::format("{:<20}{:>12}{:>22}", "Stage", "ms a pass",
                                  fmt::format("ms in {} pass{}", passes, passes == 1 ? "" : "es"));
  const auto addRow = [&](const char* name, double time) {
    table += fmt::format("\n{:<20}{:>12.3f}{:>22.3f}", name, 1e3 * time / passes, 1e3 * time);
  };
  double total = 0;
  for (int stage = 0; stage < stageCount; total += seconds[stage++]) {
    if (stage == Upload) addRow("Total", total);
    addRow(names[stage], seconds[stage]);
  }
  addRow("With transfers", total);
  return table;
}

// A single slice counts as 2-D.
Image readGreyImage(const fs::path& path, Log& log) {
  const Source source = openImage(path);
  log.warnings(source.warnings());
  Image image = scalarImageOf(source.read(source.info().geometry.whole()), source.name());
  int dimension = image.geometry().dimension;
  while (dimension > 2 && image.geometry().size[dimension - 1] == 1) --dimension;
  if (dimension > 3)
    throw Error("{} is a {}-D image. Give one of its frames, in 2-D or 3-D.", path.string(), dimension);
  if (dimension == image.geometry().dimension) return image;
  return image.withGeometry(leadingAxesOf(image.geometry(), dimension));
}

// The job's images, and its sizes on each axis.
struct Plan {
  Plan(const FeaturesJob& asked, Log& log)
      : job(asked),
        image(readGreyImage(job.image, log)),
        dimension(image.geometry().dimension),
        cell(onEachAxis(job.cell, dimension, 1, "--cell")),
        start(onEachAxis(job.start, dimension, 0, "--start")),
        block(onEachAxis(job.block, dimension, 1, "--block")),
        filterSize(onEachAxis(job.filterSize, dimension, 1, "--filter-size")) {
    if (job.filters) filters = readImage(*job.filters);
    if (job.pattern) pattern = readGreyImage(*job.pattern, log);
    if (job.pattern && pattern.geometry().dimension != dimension) {
      throw Error("{} is {}-D and {} is {}-D. Give a pattern of the image's dimension.",
                  job.pattern->string(), pattern.geometry().dimension, job.image.string(), dimension);
    }
    const Lengths usual = dimension == 2 ? Lengths{128, 64} : Lengths{32};
    placeWindows(job.pattern ? pattern.geometry().size
                             : onEachAxis(job.window.empty() ? usual : job.window, dimension, 1, "--window"));
    if (job.pattern) return;
    Index middle{};
    for (int axis = 0; axis < dimension; ++axis) middle[axis] = windows[axis] / 2;
    pattern = crop(image, windowAt(middle));
  }

  void placeWindows(const Index& wanted) {
    const char* remedy = job.pattern ? "--pattern" : "--window";
    for (int axis = 0; axis < dimension; ++axis) {
      window[axis] = wanted[axis] / cell[axis] * cell[axis];
      windowBlocks.push_back(window[axis] / cell[axis] - block[axis] + 1);
      if (windowBlocks.back() < 1) {
        throw Error(
            "A window of {} pixels holds no block of {} cells of {}. Give a larger {}, or a smaller "
            "--cell or --block.",
            text(wanted), text(block), text(cell), remedy);
      }
      const int64_t room = image.geometry().size[axis] - start[axis] - window[axis];
      if (room < 0) {
        throw Error("A window of {} pixels does not fit in {}, which has {}. Give a smaller {}{}.",
                    text(wanted), job.image.string(), image.geometry().sizeText(), remedy,
                    start[axis] > 0 ? " or --start" : "");
      }
      windows[axis] = room / cell[axis] + 1;
    }
  }

  Region windowAt(const Index& score) const {
    Region region{.size = window};
    for (int axis = 0; axis < dimension; ++axis) region.start[axis] = start[axis] + score[axis] * cell[axis];
    return region;
  }

  std::string text(const Index& size) const { return textOf(lengthsOf(size, dimension)); }

  const FeaturesJob& job;
  Image image, filters, pattern;
  int dimension;
  Index cell, start, block, filterSize;
  Index window = Region{}.size, windows = Region{}.size;  // its size in pixels, and their counts
  Lengths windowBlocks;
};

class Pipeline {
 public:
  // Scores the pattern, so that no pass waits for a program to be built.
  Pipeline(const Plan& plan, Backend& backend)
      : plan_(plan),
        backend_(backend),
        device_(deviceOver(backend)),
        filters_(plan.job.filters ? DeviceImage(device_, plan.filters.info(), plan.filters.storage())
                                  : defaultFilters(device_, lengthsOf(plan.filterSize, plan.dimension),
                                                   plan.job.filterCount)) {
    const FeatureGrid blocks = blocksOf(plan.pattern, {});
    classifier_ = plan.job.weights ? LinearClassifier::read(device_, *plan.job.weights, plan.windowBlocks,
                                                            blocks.features.shape().columns)
                                   : matching(blocks);
    scoreWindows(blocks, *classifier_);
    device_.finish();
    seconds_ = {};
  }

  // Goes through the image in slabs along its last axis, which fit the memory.
  Image scores() {
    const int last = plan_.dimension - 1;
    const int64_t reach = filters_.geometry().size[last], layers = layersPerSlab();
    Image whole;
    for (Index first{}; first[last] < plan_.windows[last]; first[last] += layers) {
      Region own{.size = plan_.windows};
      own.size[last] = std::min(layers, plan_.windows[last] - first[last]);
      Index start = plan_.windowAt(first).start;
      const int64_t end =
          start[last] + (own.size[last] - 1) * plan_.cell[last] + plan_.window[last] + reach / 2;
      Region slab = plan_.image.geometry().whole();
      slab.start[last] = std::max<int64_t>(start[last] - reach / 2, 0);
      slab.size[last] = std::min(end, slab.size[last]) - slab.start[last];
      start[last] -= slab.start[last];

      const FeatureGrid blocks = blocksOf(crop(plan_.image, slab), start);
      const DeviceImage onDevice = timed(Classifier, [&] { return scoreWindows(blocks, *classifier_); });
      const Image part = timed(Download, [&] { return hostImageOf(onDevice); });
      if (first[last] == 0) whole = Image({part.geometry().cropped({.size = plan_.windows})});
      paste(crop(part, own), first, whole);
    }
    return whole;
  }

  const StageSeconds& seconds() const { return seconds_; }

 private:
  template <class Work>
  std::invoke_result_t<Work> timed(PassStage stage, const Work& work) {
    const Stopwatch stopwatch;
    auto result = work();
    device_.finish();
    seconds_[stage] += stopwatch.seconds();
    return result;
  }

  int bins() const { return static_cast<int>(filters_.geometry().size[plan_.dimension]); }

  FeatureGrid blocksOf(const Image& image, const Index& start) {
    const FeaturesJob& job = plan_.job;
    const DeviceImage pixels = timed(Upload, [&] {
      const Volume volume = shareImage(backend_, image);
      return imageOver(device_, {volume.geometry, volume.pixelType}, volume.pixels);
    });
    const StrongestFilters strongest = timed(Filters, [&] { return applyFilterBank(pixels, filters_); });
    const FeatureGrid cells = timed(Histograms, [&] {
      return cellHistograms(strongest.assignments, strongest.responses, bins(), job.cell,
                            lengthsOf(start, plan_.dimension));
    });
    return timed(Blocks, [&] { return normaliseBlocks(cells, job.block, job.epsilon); });
  }

  // Its score is the mean cosine between a window's blocks and these.
  LinearClassifier matching(const FeatureGrid& blocks) const {
    const MatrixShape& shape = blocks.features.shape();
    std::vector<float> weights = blocks.features.read<float>();
    for (float& weight : weights) weight /= static_cast<float>(shape.rows);
    LinearClassifier classifier{plan_.windowBlocks, DeviceMatrix(device_, shape)};
    classifier.weights.write(weights);
    return classifier;
  }

  int64_t layersPerSlab() const {
    constexpr size_t mostBytes = size_t{2} << 30;
    constexpr int64_t floatsPerPixel = 4, productsPerBlock = 128;
    const int last = plan_.dimension - 1;
    const Geometry& grid = plan_.image.geometry();
    const int64_t pixels = grid.voxelCount() / grid.size[last] * plan_.cell[last];
    const int64_t floats =
        pixels * floatsPerPixel +
        pixels / product(plan_.cell) * (bins() * (1 + product(plan_.block)) + productsPerBlock);
    const size_t bytes = std::min({backend_.availableMemory() / 4 * 3, backend_.largestBuffer(), mostBytes});
    return std::max<int64_t>(bytes / sizeof(float) / floats - plan_.window[last] / plan_.cell[last], 1);
  }

  const Plan& plan_;
  Backend& backend_;
  Device device_;
  DeviceImage filters_;
  std::optional<LinearClassifier> classifier_;
  StageSeconds seconds_{};
};

std::string bestOf(const Image& scores, const Plan& plan) {
  const std::span<const float> values = scores.values<float>();
  const auto best = std::ranges::max_element(
      values, [](float a, float b) { return a < b || (std::isnan(a) && !std::isnan(b)); });
  const Index score = voxelOf({.size = plan.windows}, best - values.begin());
  const auto placeText = [&](const Index& index) { return textOf(lengthsOf(index, plan.dimension), ","); };
  if (std::isnan(*best)) return "No window has a score. Look for infinite or huge values in the inputs.";
  return fmt::format("Best score {:.6g} at {} in the map: the window of {} pixels that starts at pixel {}.",
                     *best, placeText(score), plan.text(plan.window), placeText(plan.windowAt(score).start));
}

fs::path outputOf(const FeaturesJob& job) {
  const std::string name = (job.image.has_filename() ? job.image : job.image.parent_path()).filename();
  const fs::path usual = name.substr(0, name.size() - kindOf(name).ending.size()) + "-scores.mha";
  return job.output ? outputsFor({usual}, *job.output).front() : usual;
}

}  // namespace

void runFeatures(const FeaturesJob& job, Log& log) {
  withThreadLimit(job.threads, [&] {
    const fs::path output = outputOf(job);
    std::vector<fs::path> inputs{job.image};
    for (const auto& input : {job.filters, job.weights, job.pattern}) {
      if (input) inputs.push_back(*input);
    }
    checkOutputs(inputs, {output});
    Devices devices(log, {.device = job.device});
    const Plan plan(job, log);
    checkWritable({{.dimension = plan.dimension, .size = plan.windows}}, output);

    Image scores;
    StageSeconds seconds{};
    devices.run("The score map", [&](Backend& backend) {
      Pipeline pipeline(plan, backend);
      for (int pass = 0; pass < job.repeats; ++pass) scores = pipeline.scores();
      seconds = pipeline.seconds();
    });
    makeFolder(output.parent_path());
    if (const auto warning = writeImage(scores, output)) log.warning(*warning);
    log.info(tableOf(seconds, job.repeats));
    if (!job.weights && !job.pattern)
      log.info("Without --weights or --pattern, scores are the likeness to the image's middle window.");
    log.info(bestOf(scores, plan));
    log.info(fmt::format("Wrote {} ({} scores)", output.string(), scores.geometry().sizeText()));
  });
}

}  // namespace warpix
