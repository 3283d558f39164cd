// The alignment of a series.

#include "Bindings/Python/Native/Listener.h"
#include "Components/Registrations/FramewiseTransform.h"
#include "Jobs/Series/SeriesFiles.h"

namespace warpix::python {
namespace {

using Input = FileOr<Source>;

// `word` is one of referenceCalled(), or else the path of the reference, unless an image is given.
SeriesOutcome alignSeries(const std::vector<Input>& series, const std::string& word,
                          const std::optional<Input>& image, std::optional<int64_t> anchor,
                          const std::optional<Input>& mask, const std::string& preset,
                          const std::vector<Override>& overrides, const ReadOptions& reading,
                          std::optional<double> radius, const ApplyOptions& result,
                          const std::optional<std::string>& format,
                          const std::optional<std::filesystem::path>& output, KeptImage kept,
                          nb::handle listener) {
  SeriesJob job{series, referenceCalled(word), mask, preset, overrides, reading, radius, result,
                format, output.value_or(""),   kept};
  if (image) job.reference = *image;
  if (anchor) setAnchor(job, *anchor);
  return withListener(listener, [&](JobLog& log) { return runSeries(job, log); });
}

}  // namespace

void addSeries(nb::module_& module) {
  using Outcome = SeriesOutcome;
  nb::class_<Outcome>(module, "SeriesOutcome")
      .def_prop_ro("transform", [](const Outcome& own) { return StoredTransform{own.transform}; })
      .def_prop_ro("image", [](const Outcome& own) { return own.image; })
      .def_prop_ro("mean", [](const Outcome& own) { return own.mean; })
      .def_prop_ro("columns",
                   [](const Outcome& own) {
                     std::vector<std::pair<std::string, std::vector<double>>> columns;
                     columns.reserve(own.table.columns.size());
                     for (const auto& [title, values] : own.table.columns)
                       columns.emplace_back(title, values);
                     return columns;
                   })
      .def_prop_ro("verdicts", [](const Outcome& own) { return own.table.verdicts; })
      .def_prop_ro("files",
                   [](const Outcome& own) {
                     return std::vector<std::filesystem::path>(own.table.files.begin(),
                                                               own.table.files.end());
                   })
      .def_prop_ro("verdict", [](const Outcome& own) { return std::string(nameOf(own.verdict)); })
      .def_ro("image_file", &Outcome::imageFile)
      .def_ro("transform_file", &Outcome::transformFile)
      .def_prop_ro("device", [](const Outcome& own) { return textOf(own.device); })
      .def_ro("seconds", &Outcome::seconds);
  module.def(
      "frame_grid_of",
      [](const std::vector<Input>& series, const ReadOptions& reading) {
        const nb::gil_scoped_release unlocked;
        return stackOf(series, reading).frames.front().info().geometry;
      },
      "series"_a, "reading"_a);
  module.attr("DEFAULT_SERIES_PRESET") = usualSeriesPreset;
  module.def("align_series", alignSeries, "series"_a, "word"_a, "image"_a.none(), "anchor"_a.none(),
             "mask"_a.none(), "preset"_a, "overrides"_a, "reading"_a, "radius"_a.none(), "result"_a,
             "format"_a.none(), "output"_a.none(), "kept"_a, "listener"_a);
  module.def(
      "frame_of",
      [](const StoredTransform& own, int64_t frame) {
        return StoredTransform{frameOf(own, frame), own.files};
      },
      "transform"_a, "frame"_a);
}

}  // namespace warpix::python
