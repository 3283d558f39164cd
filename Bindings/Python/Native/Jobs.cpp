// Registrations and their transforms.

#include "Bindings/Python/Native/Module.h"
#include "Common/Base/Error.h"
#include "Common/IO/OutputFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Inverses/Inverse.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Registrations/Presets.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Jobs/Apply/TransformJob.h"
#include "Jobs/Apply/TransformixJob.h"
#include "Jobs/Apply/WarpBatch.h"
#include "Jobs/Common/JobLog.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/TransformFiles/SavedTransform.h"

namespace warpix::python {
namespace {

using Path = std::filesystem::path;

// No std::exception, so that nothing on the way out takes it for a problem of its own.
struct EndedByPython {
  std::exception_ptr cause;
};

// Runs work(log) without the interpreter's lock. The log goes to a Listener of _messages.py.
template <class Work>
auto withListener(nb::handle listener, Work work) {
  const auto inPython = [](const auto& call) {
    const nb::gil_scoped_acquire locked;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      call();
    } catch (const nb::python_error&) {
      throw EndedByPython{std::current_exception()};  // NOLINT(hicpp-exception-baseclass)
    }
  };
  Log log(Log::Listener{
      [&](LogLevel level, std::string_view text) {
        inPython([&] { listener.attr(level == LogLevel::Info ? "info" : "warning")(textOf(text)); });
      },
      [&](std::string_view, double share) { inPython([&] { listener.attr("progress")(share); }); }});
  try {
    const nb::gil_scoped_release unlocked;
    return work(log);
  } catch (const EndedByPython& end) {
    std::rethrow_exception(end.cause);
  }
}

SideFiles sideOf(const Path& image, const std::optional<Path>& mask, const std::optional<Path>& points) {
  return {{image}, mask ? std::vector{*mask} : std::vector<Path>(), points};
}

// Without files there is no format to suit, so the result is as the moving image is unless a key says
// otherwise.
RegistrationOutcome run(RegistrationJob job, Log& log) {
  if (!job.outputFolder.empty()) return runLoggedRegistration(job, log);
  const std::string_view movingType = nameOf(job.sourceOf(job.moving.images.at(0)).info().pixelType);
  for (ParameterMap& keys : job.stages) {
    keys.set("WriteResultImage", true);
    if (!keys.has("ResultImagePixelType")) keys.set("ResultImagePixelType", movingType);
  }
  return runRegistration(job, log);
}

void addRegistration(nb::module_& module) {
  nb::class_<RegistrationOutcome>(module, "Outcome")
      .def_prop_ro("transform", [](const RegistrationOutcome& outcome) { return *outcome.transform; })
      .def_prop_ro("image", [](const RegistrationOutcome& outcome) { return outcome.image; })
      .def_prop_ro("moving_grid", [](const RegistrationOutcome& outcome) { return outcome.movingGrid; })
      .def_ro("image_file", &RegistrationOutcome::resultImage)
      .def_prop_ro("transform_file",
                   [](const RegistrationOutcome& outcome) {
                     return outcome.transformFile.empty() ? std::nullopt
                                                          : std::optional(outcome.transformFile);
                   })
      .def_prop_ro("verdict", &RegistrationOutcome::verdict);

  using Job = RegistrationJob;
  nb::class_<Job>(module, "Job")
      .def(
          "__init__",
          [](Job* job, const std::optional<Path>& output, const std::optional<std::string>& device,
             int threads) {
            new (job) Job;
            job->outputFolder = output.value_or("");
            job->device = device;
            job->threads = threads;
            job->keepsColour = true;
          },
          "output"_a.none(), "device"_a.none(), "threads"_a)
      .def(
          "hold",
          [](Job& job, const Path& name, const Image& image) {
            job.imagesInMemory[name] = image;
            return name;
          },
          "name"_a, "image"_a)
      .def(
          "grid_of", [](const Job& job, const Path& name) { return job.sourceOf(name).info().geometry; },
          "name"_a)
      .def(
          "set_fixed",
          [](Job& job, const Path& image, const std::optional<Path>& mask,
             const std::optional<Path>& points) { job.fixed = sideOf(image, mask, points); },
          "image"_a, "mask"_a.none(), "points"_a.none())
      .def(
          "set_moving",
          [](Job& job, const Path& image, const std::optional<Path>& mask,
             const std::optional<Path>& points) { job.moving = sideOf(image, mask, points); },
          "image"_a, "mask"_a.none(), "points"_a.none())
      .def(
          "set_initial", [](Job& job, const Path& path) { job.initialTransform = path; }, "path"_a)
      .def(
          "add_file", [](Job& job, const Path& path) { job.stages.push_back(readParameterFile(path)); },
          "path"_a)
      .def(
          "add_text",
          [](Job& job, const std::string& text, const std::string& name) {
            job.stages.push_back(parseParameters(text, name));
          },
          "text"_a, "name"_a)
      .def(
          "add_preset",
          [](Job& job, const std::string& name) {
            std::ranges::move(presetStages(name, job), std::back_inserter(job.stages));
          },
          "name"_a)
      .def(
          "run",
          [](const Job& job, nb::handle listener) {
            return withListener(listener, [&](Log& log) { return run(job, log); });
          },
          "listener"_a);

  module.def("preset_names", presetNames);
  module.def(
      "write_text", [](const Path& path, const std::string& text) { writeTextFile(path, text); }, "path"_a,
      "text"_a);
  module.def(
      "read_parameters",
      [](const Path& path) {
        const ParameterMap keys = readParameterFile(path);
        std::vector<std::pair<std::string, std::vector<std::string>>> entries;
        for (const std::string& key : keys.unreadKeys())
          entries.emplace_back(key, keys.list<std::string>(key));
        return entries;
      },
      "path"_a);
}

OutputArray mappedPoints(const StoredTransform& stored,
                         const nb::ndarray<const double, nb::c_contig>& coordinates, bool inverts,
                         nb::handle listener) {
  const size_t axes = stored.dimension;
  std::vector<Vector> points(coordinates.size() / axes, Vector::Zero());
  for (size_t i = 0; i < points.size(); ++i)
    std::copy_n(coordinates.data() + i * axes, axes, points[i].data());
  points = withListener(listener, [&](Log& log) {
    return inverts ? invertPoints(stored.chain, stored.dimension, points, log)
                   : mapPoints(stored.chain, stored.dimension, points);
  });
  const std::shared_ptr<std::byte> memory = allocateHost(coordinates.nbytes());
  for (size_t i = 0; i < points.size(); ++i)
    std::copy_n(points[i].data(), axes, reinterpret_cast<double*>(memory.get()) + i * axes);
  return arrayOver(memory, {points.size(), axes}, PixelType::Float64);
}

// The inverse as a transform of its own: a matrix where there is one, and else a field on the moving grid.
StoredTransform inverted(const StoredTransform& stored, const std::optional<Geometry>& moving, Log& log) {
  if (!moving) {
    throw Error(
        "A loaded transform does not know the moving image's grid, so its inverse cannot be saved. "
        "Save inverse().displacements(like=moving) as a field.");
  }
  const ResultGrid grid = stored.gridLike(*moving, "The moving image");
  std::shared_ptr<const TransformBase> back;
  if (const auto matrix =
          stored.chain.affine() ? InverseChain(stored.chain, stored.dimension).affine() : std::nullopt) {
    back =
        std::make_shared<AffineTransform>(stored.dimension, matrix->linear, matrix->offset, Vector::Zero());
  } else {
    TransformJob job;
    job.inverts = true;
    const Image field = computeField(stored, Product::Displacements, moving, job, log);
    back = std::make_shared<DeformationFieldTransform>("", field.withGeometry(grid.placed), 1);
  }
  return storedTransformOf({{{back}}}, grid.header, stored.usesDirections(), ResultImage(stored.keys));
}

void addTransforms(nb::module_& module) {
  nb::enum_<Product>(module, "Field")
      .value("displacements", Product::Displacements)
      .value("determinant", Product::JacobianDeterminant)
      .value("matrix", Product::JacobianMatrix);
  nb::class_<TransformJob>(module, "WarpOptions")
      .def(
          "__init__",
          [](TransformJob* job, bool inverts, bool areLabels, std::optional<int> order,
             std::optional<PixelType> type, std::optional<double> defaultValue,
             const std::optional<std::string>& device, int threads) {
            new (job) TransformJob{{.device = device, .threads = threads},
                                   {},
                                   {},
                                   inverts,
                                   areLabels,
                                   order,
                                   type,
                                   defaultValue};
          },
          "inverts"_a, "labels"_a = false, "order"_a = nb::none(), "type"_a = nb::none(),
          "default_value"_a = nb::none(), "device"_a = nb::none(), "threads"_a = 0);

  using Stored = StoredTransform;
  using Grid = std::optional<Geometry>;
  nb::class_<Stored>(module, "Transform")
      .def_static(
          "load",
          [](const Path& path, nb::handle listener) {
            return withListener(listener, [&](Log& log) { return loadTransform(path, log); });
          },
          "path"_a, "listener"_a)
      .def_ro("dimension", &Stored::dimension)
      .def("grid",
           [](const Stored& stored) { return stored.grid() ? Grid(stored.grid()->header) : std::nullopt; })
      .def(
          "save",
          [](const Stored& stored, const Path& folder, nb::handle listener) {
            return withListener(listener, [&](Log& log) { return saveTransform(stored, folder, log); });
          },
          "folder"_a, "listener"_a)
      .def(
          "inverted",
          [](const Stored& stored, const Grid& moving, nb::handle listener) {
            return withListener(listener, [&](Log& log) { return inverted(stored, moving, log); });
          },
          "moving"_a.none(), "listener"_a)
      .def(
          "apply",
          [](const Stored& stored, const Image& image, const Grid& like, const TransformJob& job,
             nb::handle listener) {
            return withListener(listener,
                                [&](Log& log) { return transformImage(stored, image, like, job, log); });
          },
          "image"_a, "like"_a.none(), "options"_a, "listener"_a)
      .def(
          "field",
          [](const Stored& stored, Product product, const Grid& like, const TransformJob& job,
             nb::handle listener) {
            return withListener(listener,
                                [&](Log& log) { return computeField(stored, product, like, job, log); });
          },
          "field"_a, "like"_a.none(), "options"_a, "listener"_a)
      .def("map_points", mappedPoints, "points"_a, "inverts"_a, "listener"_a);
  module.def(
      "transformix_points",
      [](const Path& transform, const Path& points, const Path& folder, nb::handle listener) {
        TransformixJob job;
        job.transformFile = transform;
        job.points = points;
        job.outputFolder = folder;
        withListener(listener, [&](Log& log) { runTransformix(job, log); });
      },
      "transform"_a, "points"_a, "folder"_a, "listener"_a);
}

}  // namespace

void addJobs(nb::module_& module) {
  addTransforms(module);
  addRegistration(module);
}

}  // namespace warpix::python
