#include "Common/IO/Drafts.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

#include "Common/IO/FileAccess.h"
#include "Common/IO/Files.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

struct Register {
  std::mutex mutex;  // also held while files move
  std::set<fs::path> folders;
};

Register& drafts() {
  static auto& instance = *new Register;  // never destroyed: a signal may come during the exit
  return instance;
}

thread_local OutputsOfOneRun* currentRun = nullptr;

void renameFile(const FinishedDraft::Move& move) {
  if (std::rename(move.from.c_str(), move.to.c_str()) != 0) throw writeProblem(errno);
}

// Until now the draft's folder has kept everybody out.
void inheritAccess(const FinishedDraft& draft) {
  const std::optional<FileAccess> main =
      FileAccess::of(draft.main.to, isFolder(draft.main.from) ? S_IFDIR : S_IFREG);
  if (main) main->giveTo(draft.main.from);
  for (const FinishedDraft::Move& companion : draft.companions) {
    std::optional<FileAccess> access = FileAccess::of(companion.to);
    if (!access && !draft.obsolete.empty()) access = FileAccess::of(draft.obsolete.front());
    if (!access) access = main;
    if (access) access->giveTo(companion.from);
  }
}

// No folder can be renamed over another. The earlier one goes with the draft's folder.
void replaceFolder(const FinishedDraft& draft) {
  const fs::path earlier = draft.folder->path() / "earlier";
  if (std::rename(draft.main.to.c_str(), earlier.c_str()) != 0 && errno != ENOENT) throw writeProblem(errno);
  try {
    renameFile(draft.main);
  } catch (const Error&) {
    (void)std::rename(earlier.c_str(), draft.main.to.c_str());
    throw;
  }
}

void renameFiles(const FinishedDraft& draft) {
  inheritAccess(draft);
  if (isFolder(draft.main.from)) return replaceFolder(draft);
  // An older header must never describe newer pixels.
  if (!draft.companions.empty() && unlink(draft.main.to.c_str()) != 0 && errno != ENOENT)
    throw writeProblem(errno);
  for (const FinishedDraft::Move& companion : draft.companions) renameFile(companion);
  renameFile(draft.main);
  for (const fs::path& file : draft.obsolete) unlink(file.c_str());
}

}  // namespace

DraftFolder::DraftFolder(const fs::path& parent) {
  std::string name = parent / ".warpix-XXXXXX";
  const std::scoped_lock lock(drafts().mutex);
  if (mkdtemp(name.data()) == nullptr) throw writeProblem(errno);
  path_ = name;
  drafts().folders.insert(path_);
}

DraftFolder::~DraftFolder() {
  const std::scoped_lock lock(drafts().mutex);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  drafts().folders.erase(path_);
}

void moveIntoPlace(FinishedDraft draft) {
  if (currentRun != nullptr) {
    if (currentRun->rules_.waitsFromStart || !currentRun->waiting_.empty() || isThere(draft.main.to))
      return currentRun->waiting_.push_back(std::move(draft));
    currentRun->announce(draft);
  }
  const std::scoped_lock lock(drafts().mutex);
  renameFiles(draft);
}

OutputsOfOneRun::OutputsOfOneRun() : OutputsOfOneRun(Rules{}) {}

OutputsOfOneRun::OutputsOfOneRun(Rules rules)
    : rules_(std::move(rules)), outer_(std::exchange(currentRun, this)) {}

OutputsOfOneRun::~OutputsOfOneRun() { currentRun = outer_; }

void OutputsOfOneRun::commit() {
  const std::vector<FinishedDraft> finished = std::exchange(waiting_, {});
  for (const FinishedDraft& draft : finished) announce(draft);
  const std::scoped_lock lock(drafts().mutex);
  for (const FinishedDraft& draft : finished) naming("write", draft.main.to, [&] { renameFiles(draft); });
}

bool OutputsOfOneRun::hasStandardNames() {
  return currentRun != nullptr && currentRun->rules_.hasStandardNames;
}

void OutputsOfOneRun::announce(const FinishedDraft& draft) const {
  if (!rules_.arrives) return;
  for (const FinishedDraft::Move& companion : draft.companions) rules_.arrives(companion);
  rules_.arrives(draft.main);
}

void abandonDrafts() {
  drafts().mutex.lock();
  for (const fs::path& folder : drafts().folders) {
    // A writer may add a file while the folder is being emptied.
    std::error_code problem;
    for (int attempt = 0; attempt < 8 && fs::exists(folder, problem); ++attempt)
      fs::remove_all(folder, problem);
  }
}

}  // namespace warpix
