#include "Jobs/Register/JobInputs.h"

#include "Common/Compute/CappedMemory.h"
#include "Common/IO/Files.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/IO/WeightFile.h"
#include "Common/Image/ReadOptions.h"
#include "Common/Image/Reduced.h"
#include "Common/Parameters/ParameterText.h"
#include "Jobs/Register/MeshFiles.h"
#include "Jobs/Register/ResultFormat.h"
#include "Jobs/TransformFiles/StoredLinks.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

PointSet pointsOf(const FileOr<PointSet>& points, const Geometry& grid, Coordinates coordinates, Log& log) {
  const auto* path = std::get_if<fs::path>(&points);
  return path != nullptr ? readPointSet(*path, grid, coordinates, log) : std::get<PointSet>(points);
}

}  // namespace

Source JobInputs::sourceOf(const FileOr<Source>& image, std::optional<bool> labels) {
  const auto* path = std::get_if<fs::path>(&image);
  if (path == nullptr) return std::get<Source>(image);
  const std::pair key{*path, labels};
  if (!opened_.contains(key)) opened_.emplace(key, openImage(*path, {.labels = labels}));
  return opened_.at(key);
}

Source JobInputs::imageOf(const SideJob& side, size_t number) {
  return sourceOf(side.images.at(number), job_.actsAsElastix ? std::optional(false) : std::nullopt);
}

ReadOptions JobInputs::readingOf(Side side) {
  const SideJob &own = side == Side::Fixed ? job_.fixed : job_.moving,
                &other = side == Side::Fixed ? job_.moving : job_.fixed;
  return sharedOut(own.reading, job_.reading, imageOf(own, 0).info(), imageOf(other, 0).info());
}

const PairPlacing& JobInputs::placing() {
  if (placing_) return *placing_;
  std::optional<FittedTransform> initial;
  if (job_.initial && !startsAtHeaders()) {
    const auto* path = std::get_if<fs::path>(&*job_.initial);
    initial = path != nullptr ? readPlacing(*path) : std::get<StoredTransform>(*job_.initial);
  }
  const Source fixed = withOptions(imageOf(job_.fixed, 0), readingOf(Side::Fixed));
  const Source moving = withOptions(imageOf(job_.moving, 0), readingOf(Side::Moving));
  return placing_.emplace(fixed, moving, job_.actsAsElastix ? Coordinates::Itk : Coordinates::Stated,
                          std::move(initial));
}

PresetSubject JobInputs::presetSubject(const Overrides& overrides) {
  const Source &fixed = placing().first(Side::Fixed), &moving = placing().first(Side::Moving);
  ImageInfo result = moving.info();
  result.geometry = fixed.info().geometry;
  PresetSubject subject{fixed.info().geometry, moving.info().geometry,
                        resultFormatLike(fixed.name(), result, steadyHostMemory()),
                        job_.fixed.points && job_.moving.points,
                        std::max(job_.fixed.images.size(), job_.moving.images.size())};
  subject.memoryCap = steadyMemory();
  subject.comparedCount = subject.imageCount * std::max(fixed.info().channels, moving.info().channels);
  // A parameter file asks for the images as they are.
  const auto isPreset = [](const Stage& stage) { return std::holds_alternative<Preset>(stage); };
  if (std::ranges::all_of(job_.stages, isPreset) && !countsVoxels(overrides)) {
    subject.reduce = [fixed, moving](double size) {
      return std::pair{reducedTo(fixed, size).info().geometry, reducedTo(moving, size).info().geometry};
    };
  }
  return subject;
}

bool JobInputs::startsAtHeaders() const {
  const auto* path = job_.initial ? std::get_if<fs::path>(&*job_.initial) : nullptr;
  return !job_.actsAsElastix && path != nullptr && *path == identityStart && !isThere(*path);
}

std::vector<ParameterMap> JobInputs::stages() {
  const Overrides overrides(job_.overrides);
  std::vector<ParameterMap> stages;
  for (const Stage& stage : job_.stages) {
    if (const auto* preset = std::get_if<Preset>(&stage)) {
      PresetSubject subject = presetSubject(overrides);
      subject.endsJob = &stage == &job_.stages.back();
      addPreset(preset->name, subject, overrides, stages);
      continue;
    }
    const auto* text = std::get_if<ParameterText>(&stage);
    stages.push_back(text != nullptr ? parseParameters(text->text, text->name)
                                     : readParameterFile(std::get<fs::path>(stage)));
    if (overrides.apply(stages.size() - 1, stages.back()))
      stages.back() = withItsText(stages.back(), stages.back().source() + " (changed)");
  }
  overrides.checkUse(stages);
  if (constexpr auto key = "AutomaticTransformInitialization";
      startsAtHeaders() && !stages.empty() && stages[0].has(key)) {
    stages[0].set(key, false);
    stages[0] = withItsText(stages[0], stages[0].source());
  }
  return stages;
}

Inputs JobInputs::inputs(Log& log) {
  const PairPlacing& placed = placing();
  Inputs inputs{.coordinates = placed.coordinates(), .imageNamed = [&placed](const auto& name) {
                  return placed.place(openImage(name), Side::Fixed);
                }};
  inputs.meshNamed = [&placed, &log](const std::string& name, bool needsCells) {
    return readMesh(name, needsCells, placed.first(Side::Fixed).info().geometry, placed.coordinates(), log);
  };
  inputs.numbersNamed = readNumberFile;
  inputs.labelsNamed = [&placed](const std::string& name) {
    return openSlidingLabels(name, placed.coordinates());
  };
  const std::array sides{std::pair{&job_.fixed, &inputs.fixed}, std::pair{&job_.moving, &inputs.moving}};
  for (const auto& [given, side] : sides) {
    const Side which = side == &inputs.fixed ? Side::Fixed : Side::Moving;
    side->images.push_back(placed.first(which));
    ReadOptions reading = readingOf(which);
    for (size_t number = 1; number < given->images.size(); ++number)
      side->images.push_back(placed.place(withOptions(imageOf(*given, number), reading), which));
    reading.channel.reset();
    for (const FileOr<Source>& mask : given->masks)
      side->masks.push_back(placed.placeMask(sourceOf(mask, std::nullopt), reading, which));
  }
  dimensionOf(inputs);  // refuses images that do not go together
  for (const auto& [given, side] : sides) {
    if (given->points)
      side->points = pointsOf(*given->points, side->images.at(0).info().geometry, placed.coordinates(), log);
  }
  return inputs;
}

std::vector<fs::path> JobInputs::files() const {
  std::vector<fs::path> files = job_.laterInputs;
  const auto add = [&](const auto& input) {
    if (const auto* path = std::get_if<fs::path>(&input)) files.push_back(*path);
  };
  for (const SideJob* side : {&job_.fixed, &job_.moving}) {
    std::ranges::for_each(side->images, add);
    std::ranges::for_each(side->masks, add);
    if (side->points) add(*side->points);
  }
  if (job_.initial && !startsAtHeaders()) add(*job_.initial);
  std::ranges::for_each(job_.stages, add);
  for (const auto& [flag, file] : job_.fileFlags) files.emplace_back(file);
  return files;
}

}  // namespace warpix
