#include "Jobs/Apply/ApplyJob.h"

#include "Common/IO/ImageHeader.h"
#include "Common/IO/OutputChecks.h"

namespace warpix {

namespace fs = std::filesystem;

std::optional<Geometry> ApplyJob::likeGrid(Log& log) const {
  if (!like) return std::nullopt;
  const ImageHeader header = readHeader(*like);
  log.warnings(header.warnings);
  return header.info.geometry;
}

void ApplyJob::checkOutputs(std::vector<fs::path> inputs, const std::vector<fs::path>& transformFiles,
                            const std::vector<fs::path>& outputs) const {
  inputs.insert(inputs.end(), transformFiles.begin(), transformFiles.end());
  if (like) inputs.push_back(*like);
  warpix::checkOutputs(inputs, outputs);
}

}  // namespace warpix
