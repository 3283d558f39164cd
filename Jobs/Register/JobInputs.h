#pragma once

#include <map>

#include "Components/Registrations/Presets.h"
#include "Jobs/Register/PairPlacing.h"
#include "Jobs/Register/RegistrationJob.h"

namespace warpix {

// Turns a job's files into values, and opens each once. The job must outlive it. The methods throw Error.
class JobInputs {
 public:
  explicit JobInputs(const RegistrationJob& job) : job_(job) {}

  std::vector<ParameterMap> stages();
  bool startsAtHeaders() const;  // the job's initial transform is then none
  ReadOptions readingOf(Side side);
  const PairPlacing& placing();
  // Reads the points and the images' headers. Leaves out the initial transform.
  Inputs inputs(Log& log);
  // Without those that these name in turn.
  std::vector<std::filesystem::path> files() const;

 private:
  Source sourceOf(const FileOr<Source>& image, std::optional<bool> labels);
  Source imageOf(const SideJob& side, size_t number);
  PresetSubject presetSubject(const Overrides& overrides);

  const RegistrationJob& job_;
  std::map<std::pair<std::filesystem::path, std::optional<bool>>, Source> opened_;
  std::optional<PairPlacing> placing_;
};

}  // namespace warpix
