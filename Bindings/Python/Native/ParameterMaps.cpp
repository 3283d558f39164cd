// Parameter files, and transforms as elastix's Python packages hold them.

#include <nanobind/stl/tuple.h>

#include "Bindings/Python/Native/Listener.h"
#include "Common/IO/ParameterFile.h"
#include "Jobs/Apply/PointTable.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/SavedTransform.h"
#include "warpix/Stage.h"

namespace warpix::python {
namespace {

using Path = std::filesystem::path;
using Grid = std::optional<Geometry>;
using Entries = std::vector<std::pair<std::string, std::vector<std::string>>>;
using Record = std::tuple<std::string, std::vector<double>, std::vector<double>>;

Entries entriesOf(const ParameterMap& keys) {
  Entries entries;
  for (const std::string& key : keys.unreadKeys()) entries.emplace_back(key, keys.list<std::string>(key));
  return entries;
}

// A point goes through `first` before the maps.
StoredTransform transformOfMaps(const std::vector<ParameterText>& texts,
                                const std::optional<StoredTransform>& first, nb::handle listener) {
  std::vector<ParameterMap> maps(texts.size());
  std::ranges::transform(texts, maps.begin(),
                         [](const ParameterText& own) { return parseParameters(own.text, own.name); });
  StoredTransform stored =
      withListener(listener, [&](Log& log) { return loadTransform(std::move(maps), log); });
  if (!first) return stored;
  const TransformChain head = initialChainOf(*first, stored.dimension, stored.usesDirections());
  stored.chain.links.insert(stored.chain.links.begin(), head.links.begin(), head.links.end());
  return stored;
}

std::vector<Entries> mapsOf(const StoredTransform& stored, size_t first) {
  std::vector<Entries> maps;
  std::ranges::transform(parameterMapsOf(stored, first), std::back_inserter(maps), entriesOf);
  return maps;
}

// The members of ITK's composite for the chain, or for one of its links.
std::vector<Record> itkRecordsOf(const StoredTransform& stored, std::optional<size_t> link) {
  TransformChain chain = stored.chain;
  if (link) chain = {{{stored.chain.links.at(*link).transform}}};
  if (const std::optional<std::string> obstacle = obstacleToItk(chain))
    throw Error("ITK cannot hold the transform: {}. Use GetTransformParameterObject().", *obstacle);
  std::vector<Record> records;
  for (auto& [type, parameters, others] : itkCompositeOf(chain, stored.dimension))
    records.emplace_back(std::move(type), std::move(parameters), std::move(others));
  records.erase(records.begin());
  return records;
}

std::optional<ResultGrid> movingGridOf(const StoredTransform& stored, const Grid& moving) {
  if (!moving) return std::nullopt;
  return stored.gridLike(stored.asFitted(*moving, Side::Moving), "The moving image");
}

std::string tableOf(const StoredTransform& stored, const Path& points, const Grid& moving,
                    nb::handle listener) {
  return withListener(listener, [&](Log& log) {
    return pointTable(stored, readPointFile(points, stored.dimension, stored.coordinates, log),
                      movingGridOf(stored, moving));
  });
}

void writePoints(const StoredTransform& stored, const Path& points, const Grid& moving, const Path& folder,
                 nb::handle listener) {
  withListener(listener, [&](Log& log) {
    writeOutputPoints(stored, points, movingGridOf(stored, moving), folder, {points}, log);
  });
}

}  // namespace

void addParameterMaps(nb::module_& module) {
  module.def(
      "write_text", [](const Path& path, const std::string& text) { writeTextFile(path, text); }, "path"_a,
      "text"_a);
  module.def("write_parameters", writeParameterFile, "path"_a, "text"_a);
  module.def(
      "read_parameters", [](const Path& path) { return entriesOf(readParameterFile(path)); }, "path"_a);
  module.def("transform_of_maps", transformOfMaps, "maps"_a, "first"_a.none(), "listener"_a);
  module.def("maps_of", mapsOf, "transform"_a, "first"_a);
  module.def("itk_records_of", itkRecordsOf, "transform"_a, "link"_a.none());
  module.def("point_table", tableOf, "transform"_a, "points"_a, "moving"_a.none(), "listener"_a);
  module.def("write_output_points", writePoints, "transform"_a, "points"_a, "moving"_a.none(), "folder"_a,
             "listener"_a);
}

}  // namespace warpix::python
