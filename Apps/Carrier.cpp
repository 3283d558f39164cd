#include "Apps/Carrier.h"

#include "Apps/BatchCommand.h"
#include "Common/Base/ChildProcess.h"
#include "Common/Base/Error.h"

namespace warpix {
namespace {

// A message is its kind, a number and a string. batch/_carrier.py has the same list.
enum class Kind : int64_t {
  Run,     // to the child: so many tasks
  Task,    // from it: the wish for one; and back: that task
  Answer,  // the rest come from it
  Note,    // for the console, unless it is empty
  Ready,   // for the next run
  Problem  // its last
};

class Carrier final : public Workers {
 public:
  Carrier(const std::string& python, std::vector<std::string> arguments, Log& log)
      : child_(python, {}, std::move(arguments)), log_(log) {
    serve({}, {}, {});
  }

  void run(int64_t count, const TaskOf& taskOf, const Take& take) override { serve(count, taskOf, take); }

 private:
  void serve(std::optional<int64_t> count, const TaskOf& taskOf, const Take& take) try {
    Channel& channel = child_.channel();
    if (count) channel.put(Kind::Run, *count, std::string());
    for (std::string content;;) {
      Kind kind{};
      int64_t number = 0;
      channel.take(kind, number, content);
      if (kind == Kind::Ready) return;
      if (kind == Kind::Problem) throw Error("{}", content);
      if (kind == Kind::Task) channel.put(Kind::Task, number, taskOf(number));
      if (kind == Kind::Answer) take(number, content);
      if (kind == Kind::Note && !content.empty()) log_.info(content);
    }
  } catch (const Channel::Broken&) {
    throw Error(
        "The Python process that talks to Dask has ended. Check that its package warpix is of version {}, "
        "and run this again: finished blocks are kept.",
        WARPIX_VERSION);
  }

  ChildProcess child_;
  Log& log_;
};

}  // namespace

std::shared_ptr<Workers> workersOfScheduler(const std::string& scheduler,
                                            const std::optional<std::string>& device, int threads, Log& log) {
  const std::vector<std::string> arguments{
      "-P", "-m", "warpix.batch._carrier", scheduler, device.value_or(""), std::to_string(threads)};
  return std::make_shared<Carrier>(pythonWithPackage("warpix register --scheduler"), arguments, log);
}

}  // namespace warpix
