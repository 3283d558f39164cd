// Registrations and their transforms.

#include "Bindings/Python/Native/Listener.h"
#include "Bindings/Python/Native/Module.h"
#include "Bindings/Python/Native/PackedTransform.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Components/Registrations/Presets.h"
#include "Jobs/Apply/Members.h"
#include "Jobs/Apply/TransformJob.h"
#include "Jobs/Register/CohortLayout.h"
#include "Jobs/Register/RemoteTasks.h"
#include "Jobs/TransformFiles/SavedTransform.h"

namespace warpix::python {
namespace {

using Path = std::filesystem::path;
using Rows = nb::ndarray<const double, nb::ndim<2>, nb::c_contig>;

// A Spread of batch/_spread.py.
class PythonWorkers final : public Workers {
 public:
  explicit PythonWorkers(nb::handle spread) : spread_(spread) {}

  void run(int64_t count, const TaskOf& taskOf, const Take& take) override {
    // What the core throws leaves Python's frames as a stand-in, and then goes on as it was.
    std::exception_ptr thrown;
    const auto inCore = [&](const auto& call) {
      try {
        const nb::gil_scoped_release unlocked;
        call();
      } catch (...) {
        thrown = std::current_exception();
        throw nb::value_error("The registration has ended.");
      }
    };
    const auto give = [&](int64_t number) {
      std::string task;
      inCore([&] { task = taskOf(number); });
      return nb::bytes(task.data(), task.size());
    };
    const auto accept = [&](int64_t number, const nb::bytes& answer) {
      const std::string own(answer.c_str(), answer.size());
      inCore([&] { take(number, own); });
    };
    try {
      inPython([&] { spread_.attr("run")(count, nb::cpp_function(give), nb::cpp_function(accept)); });
    } catch (const EndedByPython&) {
      if (thrown) std::rethrow_exception(thrown);
      throw;
    }
  }

 private:
  nb::handle spread_;
};

// The package has checked the number of columns.
std::vector<Vector> vectorsOf(const Rows& rows) {
  std::vector<Vector> points(rows.shape(0), Vector::Zero());
  for (size_t i = 0; i < points.size(); ++i)
    std::copy_n(&rows(i, 0), std::min<size_t>(rows.shape(1), spaceAxes), points[i].data());
  return points;
}

void addRegistration(nb::module_& module) {
  nb::class_<PointSet>(module, "PointSet")
      .def(
          "__init__",
          [](PointSet* set, const Rows& rows, const std::string& name) {
            new (set) PointSet{name, vectorsOf(rows)};
          },
          "rows"_a, "name"_a);
  nb::class_<Preset>(module, "Preset").def(nb::init<std::string>(), "name"_a);
  nb::class_<Override>(module, "Override")
      .def(nb::init<std::string, std::vector<std::string>>(), "key"_a, "values"_a)
      .def_ro("key", &Override::key)
      .def_ro("values", &Override::values)
      .def_static(
          "parse", [](const std::string& text) { return parseOverride(text); }, "text"_a);
  nb::class_<SideJob>(module, "Side")
      .def(nb::init<decltype(SideJob::images), decltype(SideJob::masks), decltype(SideJob::points),
                    ReadOptions>(),
           "images"_a, "masks"_a, "points"_a.none(), "reading"_a);
  nb::enum_<KeptImage>(module, "KeptImage")
      .value("never", KeptImage::Never)
      .value("if_small", KeptImage::IfSmall)
      .value("always", KeptImage::Always);

  using Outcome = RegistrationOutcome;
  nb::class_<Outcome>(module, "Outcome")
      .def_prop_ro("transform", [](const Outcome& outcome) { return StoredTransform{outcome.transform}; })
      .def_prop_ro("image", [](const Outcome& outcome) { return outcome.image; })
      .def_prop_ro("image_file", [](const Outcome& outcome) { return outcome.resultImage; })
      .def_prop_ro("transform_file", [](const Outcome& outcome) { return outcome.transformFile; })
      .def_prop_ro("verdict", [](const Outcome& outcome) { return outcome.record.verdict; })
      .def_prop_ro("device", [](const Outcome& outcome) { return textOf(outcome.record.device); })
      .def_prop_ro("seconds", [](const Outcome& outcome) { return outcome.record.seconds; });
  module.def(
      "register",
      [](const SideJob& fixed, const SideJob& moving, const std::vector<Stage>& stages,
         const std::optional<FileOr<StoredTransform>>& initial, const std::optional<Path>& output,
         const std::optional<std::string>& device, int threads, bool actsAsElastix, KeptImage kept,
         std::optional<PixelType> usualType, const std::vector<Override>& overrides,
         const ReadOptions& reading, nb::handle spread, nb::handle listener) {
        RegistrationJob job{fixed,     moving,  stages,        initial, output.value_or(""),
                            device,    threads, actsAsElastix, kept,    usualType,
                            overrides, {},      reading};
        if (!spread.is_none()) job.workers = std::make_shared<PythonWorkers>(spread);
        return withListener(listener, [&](JobLog& log) { return runRegistration(job, log); });
      },
      "fixed"_a, "moving"_a, "stages"_a, "initial"_a.none(), "output"_a.none(), "device"_a.none(),
      "threads"_a, "acts_as_elastix"_a, "kept"_a, "usual_type"_a.none(), "overrides"_a, "reading"_a,
      "spread"_a.none(), "listener"_a);
  nb::class_<RemoteJob>(module, "RemoteJob")
      .def(nb::init<std::vector<HeldInput>>(), "held"_a)
      .def(
          "answer",
          [](RemoteJob& job, const nb::bytes& task, const std::optional<std::string>& device, int threads) {
            const std::string_view own(task.c_str(), task.size());
            const std::string answer = [&] {
              const nb::gil_scoped_release unlocked;
              return job.answer(own, device, threads);
            }();
            return nb::bytes(answer.data(), answer.size());
          },
          "task"_a, "device"_a.none(), "threads"_a);
}

void addCohorts(nb::module_& module) {
  module.attr("MEMORY_OF_A_JOB") = memoryOfAJob;
  module.def("device_or_auto", deviceOrAuto, "device"_a.none());
  module.def("usual_jobs_at_once", usualJobsAtOnce, "is_on_gpu"_a, "threads"_a, "memory"_a);
  nb::class_<CohortLayout>(module, "CohortLayout")
      .def(
          "__init__",
          [](CohortLayout* layout, const std::vector<Path>& folders, const std::optional<std::string>& device,
             int threads, int jobsAtOnce) {
            new (layout) CohortLayout(cohortLayoutFor(folders, device, threads, jobsAtOnce));
          },
          "folders"_a, "device"_a.none(), "threads"_a, "jobs_at_once"_a)
      .def_ro("device", &CohortLayout::device)
      .def_ro("jobs_at_once", &CohortLayout::jobsAtOnce)
      .def_ro("threads_of_a_job", &CohortLayout::threadsOfAJob);
}

OutputArray mappedPoints(const StoredTransform& stored, const Rows& rows, nb::handle listener) {
  const size_t axes = stored.dimension;
  const std::vector<Vector> points =
      withListener(listener, [&](Log& log) { return applyTransform(stored, vectorsOf(rows), log); });
  const std::shared_ptr<std::byte> memory = allocateHost(points.size() * axes * sizeof(double));
  for (size_t i = 0; i < points.size(); ++i)
    std::copy_n(points[i].data(), axes, reinterpret_cast<double*>(memory.get()) + i * axes);
  return arrayOver(memory, {points.size(), axes}, PixelType::Float64);
}

void addTransforms(nb::module_& module) {
  using Stored = StoredTransform;
  using Grid = std::optional<Geometry>;
  nb::enum_<Product>(module, "Field")
      .value("displacements", Product::Displacements)
      .value("determinant", Product::JacobianDeterminant)
      .value("matrix", Product::JacobianMatrix);
  nb::class_<ApplyOptions>(module, "ApplyOptions")
      .def(nb::init<Grid, std::optional<bool>, std::optional<int>, std::optional<PixelType>,
                    std::optional<double>, std::optional<std::string>, int>(),
           "like"_a.none(), "labels"_a = nb::none(), "order"_a = nb::none(), "type"_a = nb::none(),
           "default_value"_a = nb::none(), "device"_a = nb::none(), "threads"_a = 0);

  nb::class_<Stored>(module, "Transform")
      .def("packed", packTransform)
      .def_static("unpacked", unpackTransform, "packed"_a)
      .def_ro("dimension", &Stored::dimension)
      .def_ro("is_inverse", &Stored::isInverse)
      .def(
          "inverse", [](const Stored& stored) { return inverseOf(stored); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("result_grid",
           [](const Stored& stored) {
             const std::optional<ResultGrid> grid = stored.resultGrid({});
             return grid ? Grid(grid->header) : std::nullopt;
           })
      .def(
          "save",
          [](const Stored& stored, const Path& folder, const Grid& like, nb::handle listener) {
            return withListener(listener, [&](Log& log) { return saveTransform(stored, folder, log, like); });
          },
          "folder"_a, "like"_a.none(), "listener"_a)
      .def(
          "apply",
          [](const Stored& stored, const Source& image, const ApplyOptions& options, nb::handle listener) {
            return withListener(listener,
                                [&](Log& log) { return applyTransform(stored, image, options, log); });
          },
          "image"_a, "options"_a, "listener"_a)
      .def(
          "write",
          [](const Stored& stored, const Source& image, const ApplyOptions& options, const Path& output,
             const std::vector<Path>& inputs, nb::handle listener) {
            withListener(listener,
                         [&](Log& log) { writeTransformed(stored, image, options, output, inputs, log); });
          },
          "image"_a, "options"_a, "output"_a, "inputs"_a, "listener"_a)
      .def(
          "field",
          [](const Stored& stored, Product product, const ApplyOptions& options, nb::handle listener) {
            return withListener(listener, [&](Log& log) { return fieldOf(stored, product, options, log); });
          },
          "field"_a, "options"_a, "listener"_a)
      .def("map_points", mappedPoints, "points"_a, "listener"_a);
}

}  // namespace

void addJobs(nb::module_& module) {
  nb::class_<ParameterText>(module, "ParameterText")
      .def(nb::init<std::string, std::string>(), "text"_a, "name"_a);
  module.def("preset_names", presetNames);
  module.attr("DEFAULT_PRESET") = Preset{}.name;
  module.attr("IDENTITY") = identityStart;
  addTransforms(module);
  addRegistration(module);
  addCohorts(module);
}

}  // namespace warpix::python
