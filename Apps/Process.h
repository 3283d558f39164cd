#pragma once

#include <functional>

namespace warpix {

class Log;

// Runs a program's body and ends the process with the status that it returns.
[[noreturn]] void runProcess(const std::function<int()>& body);

// The one place where exceptions become exit codes: 0, or 1 with the cause in the log.
int exitCodeOf(Log& log, const std::function<void()>& work);

}  // namespace warpix
