// warpix_compiler: compiles programs for its host. See Compilers.h.

#include <unistd.h>

#include <cstdio>

#include "Common/Base/ChildProcess.h"
#include "OpenCL/Context.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Logger.h"

int main() try {
  using namespace warpix;
  Channel host(hostSocket);
  const auto type = host.next<std::string>();
  endWithHost();
  opencl::Logger silent;
  const opencl::Context context(opencl::selectDevice(type, host.next<int>(), silent),
                                opencl::ProgramCache({}));
  host.put(compilerOf(context.device()));
  while (true) {
    const auto text = host.next<std::string>();
    opencl::CompiledProgram compiled;
    try {
      compiled = compileToBinary(context.handle(), context.device(), text);
    } catch (const opencl::Error& problem) {
      compiled.buildLog = problem.what();  // the host will meet it too, if it needs the program
    }
    host.put(compiled.binary, compiled.buildLog);
  }
} catch (const std::exception&) {
  (void)std::fputs("warpix_compiler is started by warpix, for the programs that a GPU needs.\n", stderr);
  _exit(1);
}
