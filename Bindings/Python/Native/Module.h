#pragma once

// The private extension warpix._core. The package's Python files make its public face.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "Common/Image/Image.h"

namespace warpix::python {

namespace nb = nanobind;
using namespace nb::literals;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::numpy>;

PixelType pixelTypeOf(const InputArray& array);
PixelType pixelTypeCalled(const std::string& numpyName);
OutputArray arrayOver(const std::shared_ptr<std::byte>& memory, const std::vector<size_t>& shape,
                      PixelType type);

// No std::exception, so that nothing on the way out takes it for a problem of its own. Python gets the cause.
struct EndedByPython {
  std::exception_ptr cause;
};

// From any thread. It also looks for Ctrl-C.
void inPython(const auto& call) {
  const nb::gil_scoped_acquire locked;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    call();
  } catch (const nb::python_error&) {
    throw EndedByPython{std::current_exception()};  // NOLINT(hicpp-exception-baseclass)
  }
}

// Messages may hold file names, which need not be UTF-8.
nb::str textOf(std::string_view text);

void addChains(nb::module_& module);
void addParameterMaps(nb::module_& module);
void addGrids(nb::module_& module);
void addImages(nb::module_& module);
void addJobs(nb::module_& module);
void addMachine(nb::module_& module);
void addPreviews(nb::module_& module);
void addReports(nb::module_& module);
void addSeries(nb::module_& module);
void addToolkit(nb::module_& module);

}  // namespace warpix::python
