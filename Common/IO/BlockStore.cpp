#include "Common/IO/BlockStore.h"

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
std::span<std::byte> bytesOf(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

// A kill may have cut the mark short.
bool isOwn(const std::filesystem::path& path) {
  return isFile(path) && mark.starts_with(InputFile(path).text(0, mark.size()));
}

}  // namespace

BlockStore::~BlockStore() {
  if (descriptor_ >= 0) close(descriptor_);
}

void BlockStore::open(uint64_t run) {
  const std::scoped_lock lock(mutex_);
  naming("keep blocks in", path_.empty() ? temporaryFolder() : path_, [&] {
    if (path_.empty()) {
      descriptor_ = NewFile::temporaryIn(temporaryFolder()).release();
    } else {
      if (isThere(path_) && !isOwn(path_)) throw Error("warpix did not write it. Move it away.");
      descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
      if (descriptor_ < 0) throw writeProblem(errno);
    }
    end_ = mark.size() + sizeof run;
    if (uint64_t earlier = 0; readAt(mark.size(), bytesOf(earlier)) && earlier == run) findRecords();
    if (ftruncate(descriptor_, static_cast<off_t>(places_.empty() ? 0 : end_)) != 0)
      throw writeProblem(errno);
    writeAt(descriptor_, 0, asBytes(mark));
    writeAt(descriptor_, mark.size(), bytesOf(run));
  });
}

// Up to the first that is not whole.
void BlockStore::findRecords() {
  const auto size = static_cast<size_t>(lseek(descriptor_, 0, SEEK_END));
  for (RecordHead head{}; readAt(end_, bytesOf(head)) && head.length <= size - end_;) {
    std::vector<std::byte> record(head.length);
    if (!readAt(end_ + sizeof head, record) || digestOf(record, head.number) != head.digest) return;
    places_[head.number] = {end_ + sizeof head, head.length};
    end_ += sizeof head + head.length;
  }
}

bool BlockStore::has(uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  return places_.contains(number);
}

void BlockStore::keep(uint64_t number, Bytes record) {
  RecordHead head{number, record.size(), digestOf(record, number)};
  const std::scoped_lock lock(mutex_);
  naming("keep blocks in", path_.empty() ? temporaryFolder() : path_, [&] {
    writeAt(descriptor_, end_, bytesOf(head));
    writeAt(descriptor_, end_ + sizeof head, record);
  });
  places_[number] = {end_ + sizeof head, record.size()};
  end_ += sizeof head + record.size();
}

BlockStore::Place BlockStore::placeOf(uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  return places_.at(number);
}

std::string BlockStore::record(uint64_t number) const {
  std::string whole(placeOf(number).length, '\0');
  read(number, 0, std::as_writable_bytes(std::span(whole)));
  return whole;
}

void BlockStore::read(uint64_t number, size_t offset, std::span<std::byte> part) const {
  if (readAt(placeOf(number).start + offset, part)) return;
  throw Error("The finished blocks in {} can no longer be read. Check its disk, and run the command again.",
              (path_.empty() ? temporaryFolder() : path_).string());
}

bool BlockStore::readAt(size_t offset, std::span<std::byte> target) const {
  return pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset)) == std::ssize(target);
}

void BlockStore::unlink() const {
  if (isOwn(path_)) ::unlink(path_.c_str());
}

}  // namespace warpix
