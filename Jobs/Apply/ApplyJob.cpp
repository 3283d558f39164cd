#include "Jobs/Apply/ApplyJob.h"

#include <algorithm>

#include "Common/IO/ImageHeader.h"
#include "Common/IO/OutputChecks.h"
#include "Components/Registrations/FramewiseTransform.h"
#include "Jobs/Apply/Members.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::optional<Geometry> gridAt(const std::vector<fs::path>& images, size_t number) {
  return number < images.size() ? std::optional(readHeader(images[number]).info.geometry) : std::nullopt;
}

}  // namespace

ApplyJob::Loaded ApplyJob::load(Log& log) const {
  size_t pairs = 0;
  const auto nextPair = [&] {
    const size_t number = pairs++;
    return PairGrids{gridAt(fixed, number), gridAt(moving, number)};
  };
  const bool isAlone = transforms.size() == 1;
  bool swapsImages = inverts;
  std::vector<StoredTransform> members;
  for (const std::string& text : transforms) {
    MemberName name(text);
    name.inverts = name.inverts != inverts;
    if (isAlone) swapsImages = name.inverts;
    const std::optional<MatrixFormat> format = name.matrixFormat();
    const bool takesPair = format == MatrixFormat::Flirt || (format && isAlone);
    members.push_back(loadMember(name, takesPair ? nextPair() : PairGrids{}, log));
  }
  if (frame) {
    // If none has frames, the first says so.
    const bool hasFrames = std::ranges::any_of(members, isFramewise);
    for (StoredTransform& member : members) {
      if (isFramewise(member) || !hasFrames) member = {frameOf(member, *frame), member.files};
    }
  }
  if (inverts) std::ranges::reverse(members);
  const PairGrids images = nextPair();
  if (std::max(fixed.size(), moving.size()) > pairs)
    throw Error("--fixed or --moving is given too often. Give them once for each matrix of FLIRT.");
  return {joinMembers(members, log), swapsImages ? images.swapped() : images};
}

std::optional<Geometry> ApplyJob::likeGrid(Log& log) const {
  if (!like) return std::nullopt;
  const ImageHeader header = readHeader(*like);
  log.warnings(header.warnings);
  return header.info.geometry;
}

std::vector<fs::path> ApplyJob::gridFiles() const {
  std::vector<fs::path> files = fixed;
  files.insert(files.end(), moving.begin(), moving.end());
  if (like) files.push_back(*like);
  return files;
}

void ApplyJob::checkOutputs(std::vector<fs::path> inputs, const std::vector<fs::path>& transformFiles,
                            const std::vector<fs::path>& outputs) const {
  std::ranges::copy(transformFiles, std::back_inserter(inputs));
  std::ranges::copy(gridFiles(), std::back_inserter(inputs));
  warpix::checkOutputs(inputs, outputs);
}

}  // namespace warpix
