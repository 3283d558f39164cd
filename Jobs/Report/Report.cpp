#include "Jobs/Report/Report.h"

#include <nlohmann/json.hpp>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Words.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/Files.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Components/Quality/StageJudge.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/Common/OutputPlaces.h"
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
Json orNull(const ReportJob::File& path) { return path ? Json(path->string()) : Json(); }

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

Json filesOf(const RegisteredPair& pair) {
  const ReportJob& files = pair.files;
  return {{"fixed", orNull(files.fixed)},
          {"moving", orNull(files.moving)},
          {"transform", orNull(ReportJob::File(pair.transformFile))},
          {"fixedMask", orNull(files.fixedMask)},
          {"fixedLandmarks", orNull(files.fixedLandmarks)},
          {"movingLandmarks", orNull(files.movingLandmarks)},
          {"fixedLabels", orNull(files.fixedLabels)},
          {"movingLabels", orNull(files.movingLabels)}};
}

Json jsonOf(const Findings& figures, const RegisteredPair& pair, const LoggedRun& record) {
  std::vector<std::string> warnings = record.warnings;
  warnings.insert(warnings.end(), pair.warnings.begin(), pair.warnings.end());
  // The findings tell these already.
  std::erase_if(warnings, [&](const std::string& text) {
    return std::ranges::count(figures.findings, text) > 0 ||
           (figures.jacobian.foldedVoxels > 0 && text.ends_with(adviceOnFolds));
  });
  Json dice = summaryOf(figures.dice);
  if (!dice.is_null()) dice["labels"] = figures.labels;
  const JacobianFigures& jacobian = figures.jacobian;
  return {{"version", figuresVersion},
          {"verdict", nameOf(figures.verdict)},
          {"findings", figures.findings},
          {"warnings", warnings},
          {"files", filesOf(pair)},
          {"mutualInformation", jsonOf(figures.similarity.mutualInformation)},
          {"correlation", jsonOf(figures.similarity.correlation)},
          {"overlap", jsonOf(figures.similarity.overlap)},
          {"jacobian",
           {{"min", jacobian.least}, {"max", jacobian.most}, {"foldedShare", jacobian.foldedShare()}}},
          {"landmarkError", summaryOf(figures.landmarkErrors)},
          {"dice", dice},
          {"run", jsonOf(record)}};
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

ReportFiles placesFor(const ReportJob& job) {
  if (!isFolder(job.folder))
    throw Error("{} is not a folder. Give the output folder of a registration.", job.folder.string());
  const fs::path page = job.page.value_or(job.folder / "report.html");
  if (const std::string ending = lowerCase(page.extension().string()); ending != ".html" && ending != ".htm")
    throw Error("The report {} is a web page. End its name with .html.", page.string());
  return {page, fs::path(page).replace_extension(".json"), ""};
}

// A file that the user has not named may be replaced only if it is an earlier report's.
void checkUnnamedFiles(const ReportJob& job, const ReportFiles& files) {
  const auto check = [](const fs::path& file, bool isReport) {
    std::error_code absent;
    if (isReport || !exists(fs::symlink_status(file, absent))) return;
    throw Error(
        "The report would replace {}, which warpix did not write. Move it, or give the page another name "
        "with -o.",
        file.string());
  };
  if (job.endsRun) return;
  if (!job.page) check(files.page, isReportPage(files.page));
  check(files.figures, isReportFigures(files.figures));
}

}  // namespace

ReportFiles writeReport(const ReportJob& job, Log& log) {
  ReportFiles files = placesFor(job);
  withThreadLimit(job.threads, [&] {
    const LoggedRun record = readLoggedRun(job.folder);
    const RegisteredPair pair(job, record, log);
    log.warnings(pair.warnings);
    checkOutputs(pair.allFiles, {files.page, files.figures});
    checkUnnamedFiles(job, files);
    const Findings figures = judgeRun(pair, record);
    const Json json = withTypedFolders(jsonOf(figures, pair, record), TypedFolders(job, record));
    const std::string page =
        pageWith({{"figures", json}, {"view", jsonOf(drawPictures(pair, figures.jacobian), pair, record)}});
    files.verdict = json["verdict"];

    makeFolder(files.page.parent_path());
    OutputsOfOneRun outputs({.arrives = [&](const FinishedDraft::Move& move) {
      if (const auto& access = move.to == files.page ? job.pageAccess : job.figuresAccess)
        access->giveTo(move.from);
    }});
    writeTextFile(files.page, page);
    writeTextFile(files.figures, textOf(json, 2) + "\n");
    outputs.commit();
  });
  return files;
}

}  // namespace warpix
