#include "Bindings/Python/Native/Module.h"

namespace warpix::python {

nb::str textOf(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

namespace {

void raiseAsError(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const EndedByPython& end) {
    try {
      std::rethrow_exception(end.cause);
    } catch (nb::python_error& cause) {
      cause.restore();
    }
  } catch (const std::runtime_error& problem) {
    PyErr_SetObject(static_cast<PyObject*>(type), textOf(problem.what()).ptr());
  }
}

}  // namespace
}  // namespace warpix::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace warpix::python;
  nb::set_leak_warnings(false);  // the default device lives until the process ends
  PyObject* error = PyErr_NewExceptionWithDoc(
      "warpix._core.Error", "A problem, with its cause and its remedy.", PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(raiseAsError, error);
  module.attr("version") = WARPIX_VERSION;
  addGrids(module);
  addImages(module);
  addToolkit(module);
  addJobs(module);
  addReports(module);
  addChains(module);
  addSeries(module);
  addParameterMaps(module);
  addMachine(module);
  addPreviews(module);
}
