#pragma once

// Callers that read elastix through a pipe take its progress from the lines, and notice their user's Cancel
// only when one arrives. One of them sleeps after each line, so there are few.

#include <cstdio>

namespace warpix {

// For a process with one job, before it starts. Does nothing unless the stream is a pipe.
void sendIterationLinesTo(std::FILE* stream);

void offerIterationLine(int resolution, int iteration, double metric, bool isFirstOfResolution);

}  // namespace warpix
