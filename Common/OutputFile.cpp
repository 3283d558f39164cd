#include "Common/OutputFile.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "Common/Error.h"

namespace warpix {

void writeTextFile(const std::filesystem::path& path, std::string_view text) {
  // Callers of elastix glob for "result*" and "TransformParameters.*", so the draft has neither name.
  static std::atomic<int> drafts;
  const auto draft = path.parent_path() / fmt::format(".warpix-{}-{}.tmp", getpid(), drafts++);
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  std::error_code problem;
  if (file) {
    std::filesystem::rename(draft, path, problem);
  } else {
    problem.assign(errno != 0 ? errno : EIO, std::generic_category());
  }
  if (!problem) return;
  std::error_code ignored;
  std::filesystem::remove(draft, ignored);
  throw Error("Cannot write {}: {}. Check that the folder exists, may be written to and has room.",
              path.string(), problem.message());
}

}  // namespace warpix
