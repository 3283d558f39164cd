#pragma once

namespace warpix {

// Turns a crash in one of ITK's readers into an error about its file, and the exit status 1.
void explainReaderCrashes();

}  // namespace warpix
