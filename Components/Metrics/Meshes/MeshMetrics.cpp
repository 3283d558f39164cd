// The keys of the three penalties on meshes.

#include <set>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Components/Metrics/MeasuredTerm.h"
#include "Components/Metrics/Meshes/MeshMeasurer.h"

namespace warpix {
namespace {

// Of a metric that only carries meshes along, or has none.
class ZeroTerm final : public Term {
 public:
  explicit ZeroTerm(const TermInputs& inputs) : backend_(inputs.backend), results_(inputs.buffers.results) {}

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted /*wanted*/) override {
    if (!isWritten_.insert(resultIndex).second) return;  // no other term has this result
    const math::PartialSum none = math::emptyPartial();
    const math::TermResult zero = math::termResult(&none, math::NeedsNoSample, 0, 1);
    backend_.write(results_, std::as_bytes(std::span(&zero, 1)), resultIndex * sizeof zero);
  }

 private:
  Backend& backend_;
  Buffer results_;
  std::set<int> isWritten_;
};

MeshKeys readMeshKeys(const ComponentKeys& keys) {
  constexpr auto key = "FixedMeshFileName";
  MeshKeys own{
      .label = keys.label,
      .number = leadingNumber<int>(keys.label.substr(std::string_view("Metric").size())).value(),
      .meshFiles = keys.map.list<std::string>(keys.map.has(keys.label + key) ? keys.label + key : key),
      .writesEachLevel = keys.get<bool>("WriteResultMeshAfterEachResolution"),
      .writesEachIteration = keys.get<bool>("WriteResultMeshAfterEachIteration")};
  if (own.meshFiles.size() > 'Z' - 'A' + 1) keys.reject(key, "names more meshes than A to Z. Join some.");
  if ((own.writesEachLevel || own.writesEachIteration) &&
      keys.first<std::string>("ResultMeshFormat") != "vtk")
    keys.reject("ResultMeshFormat", R"(must be "vtk".)");
  return own;
}

using MeasurerMaker = std::function<std::shared_ptr<MeshMeasurer>(const MeshSet&, const TermInputs&)>;

Metric penaltyOn(MeshKeys keys, const MeasurerMaker& makeMeasurer) {
  Metric metric{[label = keys.label, makeMeasurer](const TermInputs& inputs) -> std::unique_ptr<Term> {
    const MeshSet& set = *inputs.stage.meshSets.at(label);
    if (!makeMeasurer || set.meshes.empty()) return std::make_unique<ZeroTerm>(inputs);
    const std::shared_ptr<MeshMeasurer> measurer = makeMeasurer(set, inputs);
    return withOwnPoints(makeMeasuredTerm(inputs.backend, measurer, inputs.setup, inputs.buffers),
                         measurer->count());
  }};
  metric.isPenalty = true;
  metric.onSeries = OnSeries::Never;
  metric.usesSampler = false;
  metric.followsPoints = true;
  metric.meshes = std::make_shared<MeshKeys>(std::move(keys));
  if (makeMeasurer) {
    metric.programs = [](const TermOutline& term) {
      return opencl::Programs{MeshMeasurer::program(term.setup), measuredTermProgram(term)};
    };
  }
  return metric;
}

ShapeKeys readShapeKeys(const ComponentKeys& keys) {
  const auto variance = [&](const char* key) {
    const auto value = keys.get<double>(key);
    if (!(value > 0) && value != -1) keys.reject(key, "must be positive, or -1 for that of the covariance.");
    return value;
  };
  // Each gives the same value.
  keys.within("ShapeModelCalculation", 0, 2);
  return {keys.within("ShrinkageIntensity", 0.0, 1.0),
          {variance("BaseVariance"), variance("CentroidXVariance"), variance("CentroidYVariance"),
           variance("CentroidZVariance"), variance("SizeVariance")},
          keys.get<double>("CutOffValue"),
          keys.within("CutOffSharpness", 1e-6)};
}

}  // namespace

Metric missingStructurePenalty(const ComponentKeys& keys) {
  MeshKeys own = readMeshKeys(keys);
  own.needsCells = true;
  return penaltyOn(own, makeVolumeMeasurer);
}

Metric polydataDummyPenalty(const ComponentKeys& keys) { return penaltyOn(readMeshKeys(keys), nullptr); }

Metric statisticalShapePenalty(const ComponentKeys& keys) {
  MeshKeys own = readMeshKeys(keys);
  if (own.meshFiles.size() > 1) keys.reject("FixedMeshFileName", "names several meshes, but a shape is one.");
  const auto file = [&](const char* key) { return keys.map.perLevel<std::string>(keys.label, key, 0, ""); };
  own.model = {file("ShapeMeanFileName"), file("ShapeCovarianceFileName"), file("ShapeEigenvectorsFileName"),
               file("ShapeEigenvaluesFileName"), keys.first<bool>("NormalizedShapeModel")};
  const std::string name = own.model->covariance.empty() ? own.model->eigenvalues : own.model->covariance;
  return penaltyOn(own, [name, shape = readShapeKeys(keys)](const MeshSet& set, const TermInputs& inputs) {
    try {
      return makeShapeMeasurer(set, shape, inputs);
    } catch (const Error& problem) {
      throw Error("{}: {}", name, problem.what());
    }
  });
}

}  // namespace warpix
