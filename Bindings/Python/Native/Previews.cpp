// What a result shows of itself.

#include "Bindings/Python/Native/Module.h"
#include "Jobs/Report/Preview.h"

namespace warpix::python {

void addPreviews(nb::module_& module) {
  const auto pairs = [](Preview::Pair Preview::Plane::*when) {
    return [when](const Preview& preview) {
      std::vector<std::pair<Image, Image>> all;
      all.reserve(preview.planes.size());
      for (const Preview::Plane& plane : preview.planes)
        all.emplace_back((plane.*when).reference, (plane.*when).moving);
      return all;
    };
  };
  nb::class_<Preview>(module, "Preview")
      .def_prop_ro("before", pairs(&Preview::Plane::before))
      .def_prop_ro("after", pairs(&Preview::Plane::after))
      .def_ro("is_part", &Preview::isPart)
      .def_ro("is_groupwise", &Preview::isGroupwise);
  module.def("preview", previewOf, "transform"_a, "fixed"_a, "moving"_a, "reading"_a,
             nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace warpix::python
