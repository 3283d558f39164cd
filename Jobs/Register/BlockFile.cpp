#include "Jobs/Register/BlockFile.h"

#include <fcntl.h>
#include <unistd.h>

#include "Common/Base/Digest.h"

namespace warpix {
namespace {

constexpr std::string_view mark = "warpix: the finished blocks of a run that has not ended\n";

struct RecordHead {
  uint64_t number, length, digest;
};

template <class T>
std::span<std::byte> bytesIn(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

// A kill may have cut the mark short.
bool isOwn(const std::filesystem::path& path) {
  return isFile(path) && mark.starts_with(InputFile(path).text(0, mark.size()));
}

}  // namespace

BlockFile::~BlockFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void BlockFile::open(uint64_t run) {
  const std::scoped_lock lock(mutex_);
  naming("keep blocks in", shownPath(), [&] {
    if (path_.empty()) {
      descriptor_ = NewFile::temporaryIn(temporaryFolder()).release();
    } else {
      if (isThere(path_) && !isOwn(path_)) throw Error("warpix did not write it. Move it away.");
      descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
      if (descriptor_ < 0) throw writeProblem(errno);
    }
    end_ = mark.size() + sizeof run;
    if (uint64_t earlier = 0; readAt(mark.size(), bytesIn(earlier)) && earlier == run) findRecords();
    if (ftruncate(descriptor_, static_cast<off_t>(places_.empty() ? 0 : end_)) != 0)
      throw writeProblem(errno);
    writeAt(descriptor_, 0, asBytes(mark));
    writeAt(descriptor_, mark.size(), bytesIn(run));
  });
}

// Up to the first that is not whole.
void BlockFile::findRecords() {
  const auto size = static_cast<size_t>(lseek(descriptor_, 0, SEEK_END));
  for (RecordHead head{}; readAt(end_, bytesIn(head)) && head.length <= size - end_;) {
    std::vector<std::byte> record(head.length);
    if (!readAt(end_ + sizeof head, record) || digestOf(record, head.number) != head.digest) return;
    places_[head.number] = {end_ + sizeof head, head.length};
    end_ += sizeof head + head.length;
  }
}

bool BlockFile::has(uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  return places_.contains(number);
}

void BlockFile::keep(uint64_t number, Bytes record) {
  RecordHead head{number, record.size(), digestOf(record, number)};
  const std::scoped_lock lock(mutex_);
  naming("keep blocks in", shownPath(), [&] {
    writeAt(descriptor_, end_, bytesIn(head));
    writeAt(descriptor_, end_ + sizeof head, record);
  });
  places_[number] = {end_ + sizeof head, record.size()};
  end_ += sizeof head + record.size();
}

BlockFile::Place BlockFile::placeOf(uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  return places_.at(number);
}

std::string BlockFile::record(uint64_t number) const {
  std::string whole(placeOf(number).length, '\0');
  read(number, 0, std::as_writable_bytes(std::span(whole)));
  return whole;
}

void BlockFile::read(uint64_t number, size_t offset, std::span<std::byte> part) const {
  if (readAt(placeOf(number).start + offset, part)) return;
  throw Error("The finished blocks in {} can no longer be read. Check its disk, and run the command again.",
              shownPath().string());
}

bool BlockFile::readAt(size_t offset, std::span<std::byte> target) const {
  return pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset)) == std::ssize(target);
}

void BlockFile::unlink() const {
  if (isOwn(path_)) ::unlink(path_.c_str());
}

}  // namespace warpix
