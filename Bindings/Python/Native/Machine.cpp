// What `warpix batch` plans with.

#include "Bindings/Python/Native/Module.h"
#include "Common/Compute/CappedMemory.h"
#include "OpenCL/Cards.h"
#include "OpenCL/Logger.h"

namespace warpix::python {

void addMachine(nb::module_& module) {
  module.def("host_memory", cappedHostMemory, "The bytes that a job would plan with.");
  module.def(
      "distinct_gpus",
      [] {
        opencl::Logger silent;
        std::vector<opencl::Card> cards;
        for (const opencl::DeviceInfo& device : listDevices(opencl::DeviceType::Gpu, silent).devices)
          cards.push_back(cardOf(device));
        return distinctIds(std::move(cards));
      },
      "An ID for each GPU, however many platforms list it. The fastest comes first.");
}

}  // namespace warpix::python
