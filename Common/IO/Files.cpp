#include "Common/IO/Files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/IO/Companions.h"
#include "Common/IO/Drafts.h"

namespace warpix {
namespace {

// Callers of elastix take every file named "result*" for a result.
constexpr std::string_view draftStem = "draft";

Error readProblem(int code) {
  return Error("{}. Check the file's name and permissions.", std::generic_category().message(code));
}

std::string linkTo(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// Negative if the system has no such files, or no way to name them later.
int openNameless(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(linkTo(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

void readFully(int descriptor, size_t offset, std::span<std::byte> target) {
  for (size_t at = 0; at < target.size();) {
    const ssize_t done = pread(descriptor, &target[at], target.size() - at, static_cast<off_t>(offset + at));
    if (done == 0) throw damagedFile("it shrank while it was read");
    if (done < 0 && errno != EINTR) throw readProblem(errno);
    if (done > 0) at += done;
  }
}

}  // namespace

Error writeProblem(int code) {
  return Error("{}. Check that the folder exists, may be written to and has room.",
               std::generic_category().message(code));
}

Error damagedFile(std::string_view symptom) {
  return Error("the file is cut short or damaged ({}). Copy or export it again.", symptom);
}

NewFile::NewFile(int descriptor) : descriptor_(descriptor) {
  if (descriptor_ < 0) throw writeProblem(errno);
}

NewFile::NewFile(const std::filesystem::path& path) : descriptor_(openNameless(path.parent_path())) {
  if (descriptor_ >= 0) {
    nameToCome_ = path;
    return;
  }
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw writeProblem(errno);
}

NewFile NewFile::temporaryIn(const std::filesystem::path& folder) {
  std::string name = folder / ".warpix-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return NewFile(descriptor);
}

NewFile::~NewFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void NewFile::reserve(size_t size) const {
  if (fallocate(descriptor_, 0, 0, static_cast<off_t>(size)) == 0) return;
  const bool isFull = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  if (isFull || ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw writeProblem(errno);
}

// /tmp is often held in memory.
std::filesystem::path temporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
}

void NewFile::write(size_t offset, Bytes bytes) const { writeAt(descriptor_, offset, bytes); }

void writeAt(int descriptor, size_t offset, Bytes bytes) {
  for (size_t at = 0; at < bytes.size();) {
    const ssize_t done = pwrite(descriptor, &bytes[at], bytes.size() - at, static_cast<off_t>(offset + at));
    if (done < 0 && errno != EINTR) throw writeProblem(errno);
    if (done > 0) at += done;
  }
}

void NewFile::read(size_t offset, std::span<std::byte> target) const {
  readFully(descriptor_, offset, target);
}

void NewFile::close() {
  if (!nameToCome_.empty() &&
      linkat(AT_FDCWD, linkTo(descriptor_).c_str(), AT_FDCWD, nameToCome_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    throw writeProblem(errno);
  if (::close(std::exchange(descriptor_, -1)) != 0) throw writeProblem(errno);
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw readProblem(errno);
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error("it is {}. Name an image file.", S_ISDIR(status.st_mode) ? "a folder" : "no regular file");
  }
  size_ = status.st_size;
}

InputFile::InputFile(NewFile&& written)
    : descriptor_(std::exchange(written.descriptor_, -1)), size_(lseek(descriptor_, 0, SEEK_END)) {}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::requireRange(size_t offset, size_t length) const {
  if (offset > size_ || length > size_ - offset) {
    throw damagedFile(fmt::format("{} bytes where the header calls for {}", size_, offset + length));
  }
}

void InputFile::read(size_t offset, std::span<std::byte> target) const {
  constexpr int64_t grain = 8 << 20;
  requireRange(offset, target.size());
  const auto readPiece = [&](int64_t begin, int64_t end) {
    readFully(descriptor_, offset + begin, target.subspan(begin, end - begin));
  };
  if (std::ssize(target) <= grain) return readPiece(0, std::ssize(target));
  parallelFor(std::ssize(target), grain, readPiece);
}

std::string InputFile::text(size_t offset, size_t most) const {
  requireRange(offset, 0);
  std::string content(std::min(most, size_ - offset), '\0');
  read(offset, std::as_writable_bytes(std::span(content)));
  return content;
}

void writeFile(const std::filesystem::path& path, const std::vector<Bytes>& parts) {
  NewFile file(path);
  size_t offset = 0;
  for (const Bytes part : parts) {
    file.write(offset, part);
    offset += part.size();
  }
  file.close();
}

Draft::Draft(const std::filesystem::path& output, std::string_view ending)
    : stem_(output.native().substr(0, output.native().size() - ending.size())),
      folder_(std::make_shared<DraftFolder>(stem_.parent_path())) {}

std::filesystem::path Draft::file(std::string_view ending) const {
  return folder_->path() / std::string(draftStem).append(ending);
}

std::string Draft::finalName(std::string_view ending) const {
  return stem_.filename().string().append(ending);
}

void Draft::requireRoom(size_t bytes) const { NewFile::temporaryIn(folder_->path()).reserve(bytes); }

void Draft::publish(std::string_view ending, const std::filesystem::path& path) const {
  FinishedDraft finished{folder_, {file(ending), path}};
  for (const std::filesystem::path& companion : std::filesystem::directory_iterator(folder_->path())) {
    if (companion == finished.main.from) continue;
    finished.companions.push_back(
        {companion, stem_.parent_path() / finalName(companion.filename().string().substr(draftStem.size()))});
  }
  if (!finished.companions.empty() && !OutputsOfOneRun::hasStandardNames()) {
    finished.obsolete = companionsOf(path);
    for (const FinishedDraft::Move& companion : finished.companions) {
      checkCompanion(path, companion.to);
      std::erase_if(finished.obsolete,
                    [&](const auto& old) { return old.filename() == companion.to.filename(); });
    }
  }
  moveIntoPlace(std::move(finished));
}

}  // namespace warpix
