#pragma once

#include <functional>
#include <stop_token>

namespace warpix {

// Runs job(number, stop) for each number, on so many threads of their own. Whenever one has ended,
// progress(share) is called on this thread. If either throws, the other jobs are asked to stop, and the
// exception goes on.
void runSideBySide(size_t count, int atOnce, const std::function<void(size_t, std::stop_token)>& job,
                   const std::function<void(double)>& progress);

// Throws no std::exception, so that nothing on the way out takes it for a problem of its own.
void endIfStopped(const std::stop_token& stop);

}  // namespace warpix
