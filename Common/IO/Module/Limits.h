#pragma once

// What the module may take for a request. Beyond it memory is refused, and time ends the process.

#include <cstddef>

namespace warpix::formats {

// Once, before there is a second thread.
void prepareLimits();
// Sets the limits for a new request.
void limitToFile(size_t bytes);
// Widens them, for so many bytes of pixels or numbers that a sound header calls for.
void allowFor(size_t bytes);

}  // namespace warpix::formats
