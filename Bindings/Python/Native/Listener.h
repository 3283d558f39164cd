#pragma once

#include "Bindings/Python/Native/Module.h"
#include "Jobs/Common/JobLog.h"

namespace warpix::python {

// Passes messages to a Listener of _messages.py, and looks for Ctrl-C.
class PythonLog final : public Log {
 public:
  explicit PythonLog(nb::handle listener) : listener_(listener) {}

  void hear(LogLevel level, std::string_view text) override {
    if (level != LogLevel::Detail)
      inPython([&] { listener_.attr(level == LogLevel::Info ? "info" : "warning")(textOf(text)); });
  }
  void progress(std::string_view /*label*/, double share) override {
    inPython([&] { listener_.attr("progress")(share); });
  }

 private:
  nb::handle listener_;
};

// Runs work(log) without the interpreter's lock.
template <class Work>
auto withListener(nb::handle listener, Work work) {
  PythonLog python(listener);
  JobLog log(&python);
  const nb::gil_scoped_release unlocked;
  return work(log);
}

}  // namespace warpix::python
