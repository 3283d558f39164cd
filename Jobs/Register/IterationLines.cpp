#include "Jobs/Register/IterationLines.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "Common/Base/Stopwatch.h"

namespace warpix {
namespace {

constexpr double secondsBetweenLines = 0.5;

std::FILE* reader = nullptr;

}  // namespace

void sendIterationLinesTo(std::FILE* stream) {
  struct stat status {};
  if (fstat(fileno(stream), &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
    reader = stream;
}

void offerIterationLine(int resolution, int iteration, double metric, bool isFirstOfResolution) {
  if (reader == nullptr) return;
  static Stopwatch silence;
  if (!isFirstOfResolution && silence.seconds() < secondsBetweenLines) return;
  silence = {};
  if (isFirstOfResolution) std::fputs(fmt::format("Resolution: {}\n", resolution).c_str(), reader);
  std::fputs(fmt::format("{}\t{:.6f}\n", iteration, metric).c_str(), reader);
  std::fflush(reader);
}

}  // namespace warpix
