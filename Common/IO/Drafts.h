#pragma once

// Outputs take shape in hidden folders, and move into place when they are whole.

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

namespace warpix {

// A new hidden folder. It goes with the object, or at abandonDrafts().
class DraftFolder {
 public:
  explicit DraftFolder(const std::filesystem::path& parent);
  ~DraftFolder();
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The whole files of one output.
struct FinishedDraft {
  struct Move {
    std::filesystem::path from, to;
  };

  std::shared_ptr<const DraftFolder> folder;
  Move main;
  std::vector<Move> companions{};                 // such as the pixels that a header names
  std::vector<std::filesystem::path> obsolete{};  // parts of the replaced image that have no successor
};

// Now, unless this thread's OutputsOfOneRun holds it back. A replaced file hands on its permissions.
void moveIntoPlace(FinishedDraft draft);

// Keeps two runs from mixing in a folder. Once an output of this thread would replace a file, it and all
// later ones wait for commit(). Without that call they are dropped, and the earlier run stays as it was.
class OutputsOfOneRun {
 public:
  struct Rules {
    // The user has named a folder, and with it every file that the run writes there.
    bool hasStandardNames = false;
    bool waitsFromStart = false;
    std::function<void(const FinishedDraft::Move&)> arrives{};  // just before each file moves
  };

  OutputsOfOneRun();
  explicit OutputsOfOneRun(Rules rules);
  ~OutputsOfOneRun();
  OutputsOfOneRun(const OutputsOfOneRun&) = delete;
  OutputsOfOneRun& operator=(const OutputsOfOneRun&) = delete;

  void commit();

  // Of this thread's run, if it has one.
  static bool hasStandardNames();

 private:
  friend void moveIntoPlace(FinishedDraft draft);

  void announce(const FinishedDraft& draft) const;

  Rules rules_;
  OutputsOfOneRun* outer_;
  std::vector<FinishedDraft> waiting_;
};

// For a process that is about to end. Lets files that are moving arrive, and removes all drafts. Any other
// thread that then turns to a draft waits for ever.
void abandonDrafts();

}  // namespace warpix
