#include "OpenCL/Buffer.h"

#include "OpenCL/Workbench.h"

namespace warpix::opencl {

void Buffer::GiveBack::operator()(cl_mem memory) const {
  workbench->keepSpare(Handle<cl_mem>(memory), bytes);
}

}  // namespace warpix::opencl
