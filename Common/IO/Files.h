#pragma once

// Bytes to and from files. Errors give the cause and the remedy; naming() adds the image's name.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "Common/Base/Error.h"

namespace warpix {

using Bytes = std::span<const std::byte>;

inline Bytes asBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

// What cannot be looked at counts as absent.
inline std::filesystem::file_status statusOf(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::status(path, absent);
}
inline bool isThere(const std::filesystem::path& path) { return exists(statusOf(path)); }
inline bool isFile(const std::filesystem::path& path) { return is_regular_file(statusOf(path)); }
inline bool isFolder(const std::filesystem::path& path) { return is_directory(statusOf(path)); }

Error damagedFile(std::string_view symptom);
Error writeProblem(int code);

// For large files: TMPDIR, or else /var/tmp.
std::filesystem::path temporaryFolder();
void writeAt(int descriptor, size_t offset, Bytes bytes);

// Gives whatever goes wrong the form "Cannot <verb> <path>: <cause and remedy>".
auto naming(std::string_view verb, const std::filesystem::path& path, auto work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error("Cannot {} {}: the image does not fit in memory. Crop or shrink it.", verb, path.string());
  } catch (const std::exception& problem) {
    throw Error("Cannot {} {}: {}", verb, path.string(), problem.what());
  }
}

// Where the file system allows, it gets its name only at close(), so that not even SIGKILL leaves a part.
class NewFile {
 public:
  explicit NewFile(const std::filesystem::path& path);
  // A file without a name, which goes when it is closed.
  static NewFile temporaryIn(const std::filesystem::path& folder);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  // Sets the size, and claims the room where the file system can.
  void reserve(size_t size) const;
  void write(size_t offset, Bytes bytes) const;
  void read(size_t offset, std::span<std::byte> target) const;  // on this thread
  // Some file systems report a full disk only now.
  void close();
  int release() { return std::exchange(descriptor_, -1); }  // the caller closes it

 private:
  friend class InputFile;
  explicit NewFile(int descriptor);

  int descriptor_;
  std::filesystem::path nameToCome_;
};

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  explicit InputFile(NewFile&& written);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  size_t size() const { return size_; }
  void requireRange(size_t offset, size_t length) const;
  void read(size_t offset, std::span<std::byte> target) const;  // in parallel, if it is large
  std::string text(size_t offset = 0, size_t most = std::string::npos) const;

 private:
  int descriptor_;
  size_t size_ = 0;
};

void writeFile(const std::filesystem::path& path, const std::vector<Bytes>& parts);

class DraftFolder;

// The files of one output while they take shape, in a hidden folder beside it.
class Draft {
 public:
  Draft(const std::filesystem::path& output, std::string_view ending);

  std::filesystem::path file(std::string_view ending) const;
  std::string finalName(std::string_view ending) const;

  // Throws unless a file of this size could be written now.
  void requireRoom(size_t bytes) const;

  // Moves all files into place: last the one with this ending, which becomes `path`.
  void publish(std::string_view ending, const std::filesystem::path& path) const;

 private:
  std::filesystem::path stem_;
  std::shared_ptr<const DraftFolder> folder_;
};

}  // namespace warpix
