#pragma once

namespace warpix {

// From now on Ctrl-C, and the signals of a shell or a scheduler that end a process, first remove its drafts.
// Call it before there is a second thread.
void cleanUpOnInterrupts();

}  // namespace warpix
