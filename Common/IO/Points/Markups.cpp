#include "Common/IO/Points/Markups.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

using Json = nlohmann::ordered_json;

constexpr int deepestNesting = 32;
constexpr auto saveAgain = "Save the markups again in 3D Slicer, or their points as a table.";

std::string textOf(const Json& json) { return json.dump(4) + '\n'; }

bool isPlaced(const Json& point) {
  return point.contains("position") && point.value("positionStatus", "defined") != "undefined" &&
         point.value("positionStatus", "defined") != "missing";
}

void place(Json& point, const Vector& position) {
  if (position.allFinite()) {
    point["position"] = {position[0] + 0.0, position[1] + 0.0, position[2] + 0.0};
  } else {
    point["positionStatus"] = "undefined";
  }
}

std::string labelOf(const std::vector<std::string>& labels, size_t point) {
  return labels.empty() ? fmt::format("F-{}", point + 1) : labels[point];
}

Vector scaleOf(const Json& markup, const PointReading& reading, Log& log) {
  if (markup.contains("center")) {
    throw Error(
        "{} holds a plane or a region, which its points alone do not place. Save the other markups without "
        "it.",
        reading.source);
  }
  // The unit is a name, or a code that starts with one.
  const Json units = markup.value("coordinateUnits", Json("mm"));
  const std::string name = (units.is_array() ? units.at(0) : units).get<std::string>();
  const std::string space = markup.value("coordinateSystem", "LPS");
  const std::optional<Unit> unit = unitIn(name);
  if (!unit || unit->isVoxel || (space != "LPS" && space != "RAS")) {
    throw Error("{} has coordinates in {} and {}, where a length and LPS or RAS belong. {}", reading.source,
                quotedWord(name), quotedWord(space), saveAgain);
  }
  Vector scale = Vector::Ones();
  if (unit->size != 1 && reading.takesUnits(log)) scale.head(3) *= unit->size;
  if (space == "RAS") scale.head(2) *= -1;
  return scale;
}

}  // namespace

PointFile readMarkups(const std::filesystem::path& path, const PointReading& reading, Log& log) {
  if (reading.dimension > 3) {
    throw Error("{} cannot hold the points of a {}-D transform. Use a text point file.", reading.source,
                reading.dimension);
  }
  Markups markups{readTextFile(path)};
  PointFile file{.dimension = reading.dimension};
  try {
    const Json json = Json::parse(markups.json, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepestNesting)
        throw Error("{} is nested too deeply for markups. {}", reading.source, saveAgain);
      return true;
    });
    for (const Json& markup : json.at("markups")) {
      const Vector scale = scaleOf(markup, reading, log);
      for (const Json& point : markup.value("controlPoints", Json::array())) {
        const auto position = isPlaced(point) ? point["position"].get<std::array<double, 3>>()
                                              : std::array<double, 3>{NAN, NAN, NAN};
        file.points.emplace_back(Vector(position[0], position[1], position[2], 0).cwiseProduct(scale));
        markups.labels.push_back(point.value("label", ""));
        markups.scales.push_back(scale);
      }
    }
  } catch (const Json::exception& problem) {
    const std::string_view cause = problem.what();
    throw Error("{} does not hold 3D Slicer's markups: {}. {}", reading.source,
                cause.substr(cause.find(' ') + 1, 200), saveAgain);
  }
  file.form = std::move(markups);
  return file;
}

std::string markupsText(const Markups& markups, const std::vector<Vector>& points) {
  Json json = Json::parse(markups.json);
  size_t at = 0;
  for (Json& markup : json["markups"]) {
    if (!markup.contains("controlPoints")) continue;
    for (Json& point : markup["controlPoints"]) {
      if (isPlaced(point)) place(point, points[at].cwiseQuotient(markups.scales[at]));
      ++at;
    }
  }
  return textOf(json);
}

std::string newMarkupsText(const std::vector<Vector>& points, const std::vector<std::string>& labels) {
  Json controlPoints = Json::array();
  for (size_t at = 0; at < points.size(); ++at) {
    Json point{{"id", std::to_string(at + 1)}, {"label", labelOf(labels, at)}};
    place(point, points[at]);
    controlPoints.push_back(std::move(point));
  }
  Json markup{{"type", "Fiducial"}, {"coordinateSystem", "LPS"}, {"coordinateUnits", "mm"}};
  markup["controlPoints"] = std::move(controlPoints);
  Json json{{"@schema",
             "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
             "Schema/markups-schema-v1.0.3.json#"}};
  json["markups"].push_back(std::move(markup));
  return textOf(json);
}

std::string fcsvText(const std::vector<Vector>& points, const std::vector<std::string>& labels) {
  std::string text =
      "# Markups fiducial file version = 4.11\n# CoordinateSystem = LPS\n"
      "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n";
  for (size_t at = 0; at < points.size(); ++at) {
    // Slicer takes each line for a point.
    std::string label = labelOf(labels, at);
    std::ranges::replace_if(
        label, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    const Vector point = points[at].array() + 0.0;
    fmt::format_to(std::back_inserter(text), "{},{},{},{},0,0,0,1,1,1,0,{},,\n", at + 1, point[0], point[1],
                   point[2], quotedIfNeeded(label, ','));
  }
  return text;
}

}  // namespace warpix
