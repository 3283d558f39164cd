#include "Jobs/Check/ParameterCheck.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "Common/Base/Error.h"
#include "Common/IO/Files.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Components/Factory/Catalogue.h"
#include "Components/Factory/KeyUse.h"
#include "Components/Factory/RetiredNames.h"
#include "Components/Metrics/Meshes/MeshSet.h"
#include "Components/Registrations/StageReview.h"
#include "Jobs/Register/StagePaths.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Without the file's name in front.
std::vector<std::string> notesOn(const fs::path& path, const WarningList& warnings) {
  std::vector<std::string> notes = warnings.texts();
  for (std::string& note : notes) {
    for (const std::string& prefix : {path.string(), std::string(":"), std::string(" ")}) {
      if (note.starts_with(prefix)) note.erase(0, prefix.size());
    }
  }
  return notes;
}

std::vector<std::string> missingComponents(const ParameterMap& keys) {
  std::vector<std::string> problems;
  for (const KindInfo& kind : catalogue()) {
    for (const ListedKey& missing : keysIn(kind.missing)) {
      if (std::ranges::count(keys.list<std::string>(kind.key), missing.name) > 0)
        problems.push_back(
            fmt::format("warpix cannot register with the {} {}. The nearest that it has is {}.", kind.key,
                        missing.name, missing.fallback));
    }
  }
  return problems;
}

// A linear transform reads the keys of its start and its scales only once it has images.
void tryStart(const StagePlan& plan, int dimension) {
  if (plan.model->order() != 0 || plan.isSeries || !componentThatNeeds(plan.keys, Needs::Landmarks).empty())
    return;
  Geometry grid{.dimension = dimension};
  std::fill_n(grid.size.begin(), dimension, 4);
  const Image bright({grid});
  std::ranges::fill(bright.values<float>(), 1e30F);
  Log silent;
  plan.model->beginStage({bright, bright}, silent);
}

std::vector<std::string> extraInputsOf(const StagePlan& plan) {
  const ParameterMap& keys = plan.keys;
  const std::vector<TermPlan>& terms = plan.levels.front().terms;
  std::vector<std::string> inputs;
  if (const std::string name = componentThatNeeds(keys, Needs::PointSets); !name.empty())
    inputs.push_back(fmt::format("point sets, as -fp and -mp, for {}", name));
  if (const std::string name = componentThatNeeds(keys, Needs::Landmarks); !name.empty())
    inputs.push_back(
        fmt::format("landmarks, as -fp, and optionally their first targets, as -mp, for {}", name));
  if (!componentThatNeeds(keys, Needs::SubTransforms).empty()) {
    for (const std::string& name : keys.list<std::string>("SubTransforms"))
      inputs.push_back(fmt::format(R"(the transform file "{}" that SubTransforms names)", name));
  }
  if (const std::string name = componentThatNeeds(keys, Needs::Labels); !name.empty())
    inputs.push_back(fmt::format("a label image, as -labels or the key {0}Labels, for {0}", name));
  if (const std::string name = componentThatNeeds(keys, Needs::Series); !name.empty())
    inputs.push_back(fmt::format("one series of images, as both -f and -m, for {}", name));
  for (const TermPlan& term : terms) {
    for (const NamedImage& image : term.metric.namedImages) {
      inputs.push_back(fmt::format(R"(the image "{}" that {} names{})", image.path, image.key,
                                   isThere(image.path) ? "" : ", which is not there"));
    }
  }
  for (const TermPlan& term : terms) {
    if (!term.metric.meshes) continue;
    inputs.push_back(fmt::format("{}, or the keys that name those files, for {}",
                                 term.metric.meshes->model
                                     ? "a shape and its model, as -fp, -mean and -covariance"
                                     : fmt::format("meshes, as -fmeshA{0} -fmeshB{0} and so on", term.number),
                                 chosenName(keys, "Metric", term.number)));
  }
  if (std::ranges::any_of(terms, [](const TermPlan& term) { return term.metric.comparesProjections; }))
    inputs.emplace_back("an X-ray image of one slice as -f, and a volume as -m");
  if (terms.size() == 1 && terms.front().metric.invertsInitial)
    inputs.emplace_back("an initial transform to invert, as -t0");
  const auto readsOtherImages = [](const TermPlan& term) {
    return !term.metric.isPenalty && (term.fixedPyramid > 0 || term.movingPyramid > 0);
  };
  if (std::ranges::any_of(terms, readsOtherImages))
    inputs.emplace_back("optionally, images for each metric, as -f0 -f1 and -m0 -m1");
  if (plan.kind == RegistrationKind::Features && plan.fixedPyramids.size() + plan.movingPyramids.size() > 2) {
    inputs.push_back(fmt::format("{} fixed and {} moving feature images, as -f0 -f1 and -m0 -m1 and so on",
                                 plan.fixedPyramids.size(), plan.movingPyramids.size()));
  }
  if (plan.drawsFromMask()) inputs.emplace_back("optionally, a fixed mask, as -fMask, for RandomSparseMask");
  return inputs;
}

// Takes a copy of the keys, which records what is asked of it.
ParameterCheck checkOn(ParameterMap keys, const Geometry& grid, bool isMadeUp, const fs::path& path) {
  ParameterCheck check;
  WarningList log;
  try {
    replaceRetiredNames(keys, log);
    const StagePlan plan(keys, grid, grid, log);
    StagePaths{plan, 0, {}}.checkFormat(grid);
    tryStart(plan, grid.dimension);
    Geometry reviewed = grid;
    if (isMadeUp) reviewed.spacing.fill(1e30);  // no sample region is too large for it
    reviewStage(plan, reviewed, {.hasFixedMask = true, .hasPointSets = true}, log);
    check.extraInputs = extraInputsOf(plan);
    check.unusedKeys = unusedKeysOf(keys);
    check.defaults = defaultsOf(keys);
  } catch (const Error& problem) {
    check.problems = {problem.what()};
  }
  check.unknownKeys = unknownKeysOf(keys);
  check.notes = notesOn(path, log);
  return check;
}

std::vector<int> dimensionsOf(const ParameterMap& keys) {
  for (const char* key : {"FixedImageDimension", "MovingImageDimension"}) {
    const std::optional<int> declared = keys.find<int>(key);
    if (!declared) continue;
    if (*declared < 2 || *declared > spaceAxes) keys.reject(key, "must be 2, 3 or 4.");
    return {*declared};
  }
  return {3, 2, 4};
}

ParameterCheck checkStage(const ParameterMap& keys, const std::optional<Geometry>& fixed,
                          const fs::path& path) {
  if (const auto missing = missingComponents(keys); !missing.empty()) return {.problems = missing};
  // The dimension with the least to say about it is the likeliest.
  const auto rank = [](const ParameterCheck& check) {
    return std::pair(check.problems.size(), check.notes.size());
  };
  std::optional<ParameterCheck> best;
  std::set<std::string> working;
  for (const int dimension : fixed ? std::vector{fixed->dimension} : dimensionsOf(keys)) {
    ParameterCheck check = checkOn(keys, fixed ? *fixed : madeUpGrid(keys, dimension), !fixed, path);
    if (check.problems.empty()) working.insert(fmt::format("{}-D", dimension));
    if (!best || rank(check) < rank(*best)) best = std::move(check);
  }
  best->verdict = fmt::format("will run on {} images", fmt::join(working, " and "));
  return *best;
}

ParameterCheck checkTransformFile(const fs::path& path) {
  WarningList log;
  const StoredTransform stored = loadTransform(path, log);
  const ResultImage result(stored.keys);
  if (const std::optional<ResultGrid> grid = stored.grid())
    checkWritable({grid->header, result.settings().pixelType}, result.fileName(""));
  return {.verdict = fmt::format("is a {}-D transform that transformix will apply", stored.dimension),
          .notes = notesOn(path, log)};
}

void appendList(std::string& text, std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return;
  constexpr size_t width = 100;
  size_t lineStart = text.size();
  text += fmt::format("  {}:", heading);
  for (const std::string& item : items) {
    if (text.size() - lineStart + item.size() > width) {
      lineStart = text.size() + 1;
      text += "\n   ";
    }
    text += fmt::format(" {}{}", item, &item == &items.back() ? '\n' : ',');
  }
}

}  // namespace

Geometry madeUpGrid(const ParameterMap& keys, int dimension) {
  Geometry grid{.dimension = dimension};
  for (int axis = 0; axis < dimension; ++axis) {
    const auto positive = [&](const char* key, double fallback) {
      const double value = keys.perLevel("", key, axis, fallback);
      return value > 0 && value < 1e6 ? value : fallback;
    };
    // A cyclic axis needs some at the coarsest level too.
    const double cells = axis + 1 == dimension ? 64 : 16;
    const double voxels = std::min(positive("FinalGridSpacingInVoxels", 8), 64.0);
    grid.size[axis] = static_cast<int64_t>(std::ceil(cells * voxels));
    grid.spacing[axis] = positive("FinalGridSpacingInPhysicalUnits", 8) / voxels;
  }
  return grid;
}

ParameterCheck checkParameterFile(const fs::path& path, const std::optional<Geometry>& fixed) try {
  const ParameterMap keys = readParameterFile(path);
  if (keys.has("NumberOfParameters") && !keys.has("Metric")) return checkTransformFile(path);
  return checkStage(keys, fixed, path);
} catch (const Error& problem) {
  return {.problems = {problem.what()}};
}

std::string reportOf(const fs::path& path, const ParameterCheck& check) {
  std::string text =
      fmt::format("{} {}.\n", path.string(), check.problems.empty() ? check.verdict : "will not run");
  for (const std::string& problem : check.problems) text += fmt::format("  Problem: {}\n", problem);
  for (const std::string& input : check.extraInputs) text += fmt::format("  Needs: {}\n", input);
  for (const std::string& note : check.notes) text += fmt::format("  Note: {}\n", note);
  appendList(text, "Unknown keys", check.unknownKeys);
  appendList(text, "Without effect", check.unusedKeys);
  appendList(text, "Defaults", check.defaults);
  return text;
}

}  // namespace warpix
