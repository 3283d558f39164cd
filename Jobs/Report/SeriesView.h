#pragma once

#include "Jobs/Report/Report.h"

namespace warpix {

// Completes inputs that have the transform of this series. Throws Error.
void showSeries(const std::vector<FileOr<Source>>& series, const ReadOptions& reading, MotionTable motion,
                ReportInputs& inputs);

}  // namespace warpix
