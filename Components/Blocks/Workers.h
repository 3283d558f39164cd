#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace warpix {

// Carries tasks to other processes, and their answers back. Both are bytes that only warpix reads.
class Workers {
 public:
  using TaskOf = std::function<std::string(int64_t number)>;
  using Take = std::function<void(int64_t number, const std::string& answer)>;

  virtual ~Workers() = default;

  // Has `count` tasks run, in any order and perhaps twice. Asks for each shortly before it is needed, and
  // hands over each answer once. Both functions are called on this thread, and may throw, which ends the
  // work.
  virtual void run(int64_t count, const TaskOf& taskOf, const Take& take) = 0;
};

}  // namespace warpix
