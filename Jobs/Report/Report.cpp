#include "Jobs/Report/Report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "Components/Quality/StageJudge.h"
#include "Jobs/Report/Pictures.h"
#include "Jobs/Report/TypedFolders.h"
#include "ReportPage.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// docs/report.md lists the keys. They are public: add to them, but change none.
constexpr int figuresVersion = 1;

Json orNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json orNull(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json jsonOf(const Change& change) { return {{"before", change.before}, {"after", change.after}}; }

Json summaryOf(const std::vector<Change>& changes) {
  if (changes.empty()) return {};
  Json before, after;
  for (const Change& change : changes) {
    before.push_back(change.before);
    after.push_back(change.after);
  }
  return {{"mean", jsonOf(meanOf(changes))}, {"each", {{"before", before}, {"after", after}}}};
}

Json summaryOfLandmarks(const std::vector<Change>& errors) {
  Json summary = summaryOf(errors);
  if (errors.empty()) return summary;
  for (const auto& [key, share] : {std::pair{"median", 0.5}, {"percentile95", 0.95}, {"max", 1.0}})
    summary[key] = jsonOf(quantileOf(errors, share));
  return summary;
}

Json summaryOfLabels(const std::vector<Change>& scores, const std::vector<int64_t>& labels) {
  Json summary = summaryOf(scores);
  if (!labels.empty()) summary["labels"] = labels;
  return summary;
}

// Leaving them out flatters the means.
void warnOfLostLabels(const LabelScores& scores, std::vector<std::string>& warnings) {
  constexpr size_t mostNamed = 10;
  std::vector<int64_t> lost;
  for (size_t at = 0; at < scores.labels.size(); ++at) {
    if (std::isnan(scores.hausdorff95[at].after)) lost.push_back(scores.labels[at]);
  }
  if (lost.empty()) return;
  warnings.push_back(fmt::format(
      "The transform leaves no voxel of {} of the {} labels ({}{}). Their Dice is 0, and the mean distances "
      "leave them out.",
      lost.size(), scores.labels.size(),
      fmt::join(std::span(lost).first(std::min(lost.size(), mostNamed)), ", "),
      lost.size() > mostNamed ? ", ..." : ""));
}

Json jsonOf(const LoggedRun::Stage& stage) {
  Json levels = Json::array();
  for (const auto& [metric, seconds, stop] : stage.levels)
    levels.push_back({{"seconds", orNull(seconds)}, {"stop", orNull(stop)}, {"metric", metric}});
  return {{"parameters", orNull(stage.parameterFile)},
          {"transform", orNull(stage.transform)},
          {"metrics", stage.metrics},
          {"device", orNull(stage.device)},
          {"levels", levels}};
}

Json jsonOf(const LoggedRun& record) {
  Json stages = Json::array();
  for (const LoggedRun::Stage& stage : record.stages) stages.push_back(jsonOf(stage));
  return {{"program", orNull(record.program)},
          {"device", orNull(record.device)},
          {"seconds", orNull(record.seconds)},
          {"stages", stages}};
}

Json jsonOf(const MotionTable& table) {
  Json json;
  for (const auto& [title, values] : table.columns) json[title] = values;
  json["verdict"] = table.verdicts;
  if (!table.files.empty()) json["file"] = table.files;
  return json;
}

Json jsonOf(const std::vector<ReportedFile>& files) {
  Json json;
  for (const auto& [key, path] : files) json[key] = path ? Json(path->string()) : Json();
  return json;
}

Json jsonOf(const Findings& figures, const ReportInputs& inputs,
            const std::vector<std::string>& ownWarnings) {
  std::vector<std::string> warnings = inputs.run.warnings;
  warnings.insert(warnings.end(), ownWarnings.begin(), ownWarnings.end());
  // The findings tell these already.
  std::erase_if(warnings, [&](const std::string& text) {
    return std::ranges::count(figures.findings, text) > 0 ||
           (figures.jacobian.foldedVoxels > 0 && text.ends_with(adviceOnFolds));
  });
  const JacobianFigures& jacobian = figures.jacobian;
  return {{"version", figuresVersion},
          {"verdict", nameOf(figures.verdict)},
          {"findings", figures.findings},
          {"warnings", warnings},
          {"files", jsonOf(filesOf(inputs))},
          {"mutualInformation", jsonOf(figures.similarity.mutualInformation)},
          {"correlation", jsonOf(figures.similarity.correlation)},
          {"overlap", jsonOf(figures.similarity.overlap)},
          {"jacobian",
           {{"min", jacobian.least}, {"max", jacobian.most}, {"foldedShare", jacobian.foldedShare()}}},
          {"landmarkError", summaryOfLandmarks(figures.landmarkErrors)},
          {"dice", summaryOfLabels(figures.dice, figures.labels)},
          {"meanSurfaceDistance", summaryOfLabels(figures.meanSurfaceDistance, figures.labels)},
          {"hausdorff95", summaryOfLabels(figures.hausdorff95, figures.labels)},
          {"motion", inputs.motion ? jsonOf(*inputs.motion) : Json()},
          {"run", jsonOf(inputs.run)}};
}

void hideFoldersInTexts(Json& json, const TypedFolders& typed) {
  if (json.is_string()) json = typed.shownText(json.get<std::string>());
  if (!json.is_structured()) return;
  for (Json& part : json) hideFoldersInTexts(part, typed);
}

Json withTypedFolders(Json figures, const TypedFolders& typed) {
  const auto shorten = [&](Json& path) {
    if (path.is_string() && path.get<std::string>().starts_with('/'))
      path = typed.shownPath(path.get<std::string>());
  };
  for (Json& path : figures["files"]) shorten(path);
  for (Json& stage : figures["run"]["stages"]) shorten(stage["parameters"]);
  hideFoldersInTexts(figures, typed);
  return figures;
}

Json jsonOf(const Geometry& grid) {
  return {{"size", std::vector(grid.size.begin(), grid.size.begin() + grid.dimension)},
          {"spacing", std::vector(grid.spacing.begin(), grid.spacing.begin() + grid.dimension)}};
}

Json jsonOf(const GreyScale& scale) {
  return {{"low", scale.window.low}, {"high", scale.window.high}, {"zero", scale.zero}, {"step", scale.step}};
}

// What only the page needs.
Json jsonOf(const Pictures& pictures, const RegisteredPair& pair, const LoggedRun& record) {
  Json planes = Json::array();
  for (const PlanePictures& plane : pictures.planes) {
    planes.push_back({{"name", plane.name},
                      {"sides", plane.sides},
                      {"pixels", plane.pixels},
                      {"extent", plane.extent},
                      {"lattice", plane.lattice},
                      {"indices", plane.indices},
                      {"anchor", plane.anchor},
                      {"slices", plane.slices}});
  }
  return {{"started", record.started},
          {"fixed", jsonOf(pair.grid())},
          {"moving", jsonOf(pair.movingGrid)},
          {"isGroupwise", pair.isGroupwise},
          {"hasMask", pair.inputs.fixedMask.has_value()},
          {"greys", {jsonOf(pictures.fixedGreys), jsonOf(pictures.movingGreys)}},
          {"mirrors", determinantOf(pair.linearPart) < 0},
          {"frames", pictures.frames},
          {"anchorFrame", pictures.anchorFrame},
          {"lineSpacing", pictures.lineSpacing},
          {"largestRatio", pictures.largestRatio},
          {"planes", planes},
          {"layers", pictures.layers}};
}

// A file's name need not be UTF-8.
std::string textOf(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// All of the user's text reaches the page as JSON, where no "<" is left to end the script element.
std::string pageWith(const Json& data) {
  constexpr std::string_view gap = "{{data}}";
  const size_t at = reportPage.find(gap);
  std::string page(reportPage.substr(0, at));
  for (const char letter : textOf(data, -1)) letter == '<' ? page += "\\u003c" : page += letter;
  return page.append(reportPage.substr(at + gap.size()));
}

template <class Value>
std::optional<fs::path> pathOf(const std::optional<FileOr<Value>>& input) {
  return input && input->index() == 0 ? std::optional(std::get<fs::path>(*input)) : std::nullopt;
}

template <class Value>
std::optional<Value> firstOf(const std::vector<Value>& values) {
  return values.empty() ? std::nullopt : std::optional(values.front());
}

}  // namespace

std::vector<ReportedFile> filesOf(const ReportInputs& inputs) {
  const auto imageOf = [&](const SideJob& side) {
    return inputs.motion ? inputs.seriesFile : pathOf(firstOf(side.images));
  };
  return {{"fixed", imageOf(inputs.fixed)},
          {"moving", imageOf(inputs.moving)},
          {"transform", firstOf(inputs.transform.files)},
          {"fixedMask", pathOf(firstOf(inputs.fixed.masks))},
          {"fixedLandmarks", pathOf(inputs.fixed.points)},
          {"movingLandmarks", pathOf(inputs.moving.points)},
          {"fixedLabels", pathOf(inputs.fixedLabels)},
          {"movingLabels", pathOf(inputs.movingLabels)}};
}

Report makeReport(const ReportInputs& inputs, Log& log) {
  log.warnings(inputs.warnings);
  const RegisteredPair pair(inputs, log);
  const Findings findings = judgeRun(pair, inputs.run);
  std::vector<std::string> warnings = pair.warnings;
  if (!pair.isSeries) warnOfLostLabels(findings, warnings);
  log.warnings(warnings);
  warnings.insert(warnings.begin(), inputs.warnings.begin(), inputs.warnings.end());

  const Json figures = withTypedFolders(jsonOf(findings, inputs, warnings), TypedFolders(inputs));
  Report report{textOf(figures, 2) + "\n", "", nameOf(findings.verdict)};
  if (inputs.drawsPage) {
    report.page =
        pageWith({{"figures", figures}, {"view", jsonOf(drawPictures(pair, findings), pair, inputs.run)}});
  }
  return report;
}

}  // namespace warpix
