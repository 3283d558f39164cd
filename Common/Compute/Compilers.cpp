#include "Common/Compute/Compilers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>

#include "Common/Base/ChildProcess.h"
#include "Common/Base/ControlGroups.h"
#include "Common/Compute/CappedMemory.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"

namespace warpix {

// Of the jobs that share a cache and start together, one has compilers. The others find its programs.
class CompilingTurn {
 public:
  explicit CompilingTurn(const opencl::ProgramCache& cache)
      : folder_(cache.makeFolder() ? open(cache.folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1),
        isOurs_(flock(folder_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {}
  ~CompilingTurn() { close(folder_); }
  CompilingTurn(const CompilingTurn&) = delete;
  CompilingTurn& operator=(const CompilingTurn&) = delete;

  bool isOurs() const { return isOurs_; }

 private:
  int folder_;
  bool isOurs_;
};

class Compilers::Work {
 public:
  Work(opencl::Context& context, opencl::Logger& logger, opencl::Programs programs)
      : context_(context), logger_(logger), programs_(std::move(programs)), turn_(context.cache()) {}

  ~Work() {
    for (const auto& child : children_) child->dismiss();
    threads_.clear();
    try {
      // A driver takes its time to close a device.
      std::thread([children = std::move(children_)] {}).detach();
    } catch (const std::system_error& problem) {
      logger_.write(problem.what());
    }
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  void start(int processes) try {
    const std::filesystem::path file = findOwnProgram("warpix_compiler");
    if (file.empty())
      return logger_.write("warpix_compiler is missing, so programs are compiled one by one.");
    for (int i = 0; i < processes && turn_.isOurs(); ++i) {
      // NVIDIA's driver opens a device in a third of the time with one channel to it.
      children_.push_back(
          std::make_unique<ChildProcess>(file, std::vector<std::string>{"CUDA_DEVICE_MAX_CONNECTIONS=1"}));
      threads_.emplace_back(&Work::employ, this, std::ref(*children_.back()));
    }
  } catch (const std::system_error& problem) {
    logger_.write(fmt::format("warpix_compiler cannot be started: {}.", problem.what()));
  }

 private:
  void employ(ChildProcess& child) {
    constexpr int patienceSeconds = 60;
    child.limitWaits(patienceSeconds);
    Channel& channel = child.channel();
    const auto compile = [&](const std::string& text) {
      channel.put(text);
      return opencl::CompiledProgram{channel.next<std::string>(), channel.next<std::string>()};
    };
    try {
      const opencl::DeviceInfo& device = context_.device();
      channel.put(std::string(device.typeName()), device.id);
      if (channel.next<std::string>() != compilerOf(device)) throw Channel::Broken();
      for (size_t i = next_++; i < programs_.size(); i = next_++)
        context_.compileBy(compile, programs_[i], logger_);
    } catch (const std::exception&) {
      logger_.write("A process of warpix_compiler has ended before its work.");
    }
    child.dismiss();
  }

  opencl::Context& context_;
  opencl::Logger& logger_;
  const opencl::Programs programs_;
  CompilingTurn turn_;
  std::atomic<size_t> next_ = 0;
  std::vector<std::unique_ptr<ChildProcess>> children_;
  std::vector<std::jthread> threads_;
};

Compilers::Compilers(opencl::Context& context, opencl::Logger& logger, const opencl::Programs& programs,
                     int mostProcesses) {
  opencl::Programs missing;
  for (const opencl::ProgramSource& program : programs) {
    if (context.announce(program)) missing.push_back(program);
  }
  // The job compiles the first while they open the device.
  const int processes = std::min(mostProcesses, static_cast<int>(missing.size()) - 1);
  if (processes < 1) return;
  work_ = std::make_unique<Work>(context, logger, std::move(missing));
  work_->start(processes);
}

Compilers::~Compilers() = default;

int roomForCompilers(const opencl::Queue& queue) {
  // They open the device one after another, so more would only begin later.
  constexpr size_t most = 8;
  // Each holds a context of some hundred MB on either side, and must leave the job most of the memory.
  constexpr size_t bytesForOne = size_t{2} << 30;
  if (!queue.device().isGpu) return 0;
  const size_t memory = std::min(queue.availableMemory(), cappedHostMemory());
  return std::min(availableCores() - 1, static_cast<int>(std::min(most, memory / bytesForOne)));
}

}  // namespace warpix
