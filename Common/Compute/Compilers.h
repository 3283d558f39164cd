#pragma once

// A driver compiles one program at a time in a process. So a job announces its programs, and processes of
// warpix_compiler work through those that the cache lacks. The job itself still compiles any that it needs
// and that none of them has begun, so nothing depends on them but the time.

#include <memory>
#include <vector>

#include "OpenCL/ProgramSource.h"

namespace warpix {

namespace opencl {
class Context;
class Logger;
class Queue;
}  // namespace opencl

class Compilers {
 public:
  // The programs are in the order of their use, and may repeat.
  Compilers(opencl::Context& context, opencl::Logger& logger, const opencl::Programs& programs,
            int mostProcesses);
  ~Compilers();  // abandons what is left, at once
  Compilers(const Compilers&) = delete;
  Compilers& operator=(const Compilers&) = delete;

 private:
  class Work;
  std::unique_ptr<Work> work_;  // null if the cache has all
};

// As many processes as the cores and the memory allow, beside the work of this queue.
int roomForCompilers(const opencl::Queue& queue);

}  // namespace warpix
