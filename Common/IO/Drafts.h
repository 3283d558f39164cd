#pragma once

// Outputs take shape in hidden folders, and move into place when they are whole.

#include <filesystem>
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
  std::vector<Move> companions{};  // such as the pixels that a header names
};

// Now, unless this thread's OutputsOfOneRun holds it back.
void moveIntoPlace(FinishedDraft draft);

// Keeps two runs from mixing in a folder. Once an output of this thread would replace a file, it and all
// later ones wait for commit(). Without that call they are dropped, and the earlier run stays as it was.
class OutputsOfOneRun {
 public:
  OutputsOfOneRun();
  ~OutputsOfOneRun();
  OutputsOfOneRun(const OutputsOfOneRun&) = delete;
  OutputsOfOneRun& operator=(const OutputsOfOneRun&) = delete;

  void commit();

 private:
  friend void moveIntoPlace(FinishedDraft draft);

  OutputsOfOneRun* outer_;
  std::vector<FinishedDraft> waiting_;
};

// For a process that is about to end. Lets files that are moving arrive, and removes all drafts. Any other
// thread that then turns to a draft waits for ever.
void abandonDrafts();

}  // namespace warpix
