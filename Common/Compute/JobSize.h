#pragma once

// The one rule for jobs that choose no device. A job's size is the seconds that one core of a server would
// need for it natively. It is estimated from counts and never timed, so that a job takes the same back end on
// every run. Testing/Benchmarks/scaling.py shows how well the constants fit a machine.

#include <cstdint>

namespace warpix {

double coreSecondsToResample(int64_t voxels);
double coreSecondsToFilter(int64_t values, int64_t multiplicationsEach);

// Whether the cores would be done before a GPU had repaid its start.
bool isSmallJob(double coreSeconds, int cores);
bool isSmallJob(double coreSeconds);  // on the cores that are available to the job

}  // namespace warpix
