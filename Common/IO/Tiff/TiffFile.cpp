#include "Common/IO/Tiff/TiffFile.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>
#include <utility>

#include "Common/Base/ByteOrder.h"

namespace warpix {
namespace {

uint64_t numberIn(const char* bytes, size_t width, std::endian order) {
  if (width == 2) return valueAt<uint16_t>(bytes, order);
  return width == 4 ? valueAt<uint32_t>(bytes, order) : valueAt<uint64_t>(bytes, order);
}

// libtiff only warns where it makes up pixels, or cannot reach a standard tag's value.
bool tellsOfLoss(std::string_view module, std::string_view text) {
  const auto has = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  return (module == "JPEGLib" && (has("remature") || has("bad ") || has("instead of"))) ||
         module.starts_with("Fax") || has("Improper JPEG strip") || (has("IO error") && !has("\"Tag "));
}

}  // namespace

TiffFile::TiffFile(const std::filesystem::path& path)
    : path_(path),
      bytes_(path),
      byteOrder_(bytes_.text(0, 2) == "MM" ? std::endian::big : std::endian::little) {
  if (numberAt(2, 2) == TIFF_VERSION_BIG) offsetWidth_ = 8;
}

uint64_t TiffFile::numberAt(uint64_t place, size_t width) const {
  bytes_.requireRange(place, width);
  return numberIn(bytes_.text(place, width).data(), width, byteOrder_);
}

TiffDirectory TiffFile::directoryAt(uint64_t offset) const {
  constexpr uint64_t mostEntries = 4096;  // as in libtiff
  const size_t countWidth = isBig() ? 8 : 2, entryWidth = 4 + 2 * offsetWidth_;
  const uint64_t count = numberAt(offset, countWidth), start = offset + countWidth;
  if (count == 0 || count > mostEntries) throw damagedFile(fmt::format("a page has {} tags", count));
  const uint64_t link = start + count * entryWidth;
  TiffDirectory directory{offset, link + offsetWidth_, offsetAt(link)};
  const std::string table = bytes_.text(start, count * entryWidth);
  for (size_t at = 0; at < table.size(); at += entryWidth) {
    directory.entries.try_emplace(numberIn(&table[at], 2, byteOrder_),
                                  TiffDirectory::Entry{numberIn(&table[at + 4], offsetWidth_, byteOrder_),
                                                       start + at + 4 + offsetWidth_});
  }
  return directory;
}

void TiffFile::forEachDirectory(const std::function<void(const TiffDirectory&)>& visit) const {
  std::set<uint64_t> seen;
  for (uint64_t offset = offsetAt(offsetWidth_); offset != 0;) {
    if (!seen.insert(offset).second) throw damagedFile("its pages form a loop");
    const TiffDirectory directory = directoryAt(offset);
    visit(directory);
    offset = directory.next;
  }
  if (seen.empty()) throw damagedFile("it has no pages");
}

// TIFFCleanup would write what is pending, through the part of the object that is gone by now.
TiffClient::~TiffClient() {
  if (tiff_ == nullptr) return;
  TIFFSetMode(tiff_, O_RDONLY);
  TIFFCleanup(tiff_);
}

bool TiffClient::open(const char* mode) {
  static constexpr auto self = [](thandle_t client) -> TiffClient& {
    return *static_cast<TiffClient*>(client);
  };
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(
      options.get(),
      [](TIFF*, void* client, const char* module, const char* format, va_list arguments) {
        return self(client).note(true, module, format, arguments);
      },
      this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(),
      [](TIFF*, void* client, const char* module, const char* format, va_list arguments) {
        return self(client).note(false, module, format, arguments);
      },
      this);
  const auto reads = [](thandle_t client, void* data, tmsize_t size) {
    TiffClient& own = self(client);
    return own.transfer(
        [&] { return own.read(own.position_, std::span(static_cast<std::byte*>(data), size)); });
  };
  const auto writes = [](thandle_t client, void* data, tmsize_t size) {
    TiffClient& own = self(client);
    return own.transfer([&] {
      own.write(own.position_, Bytes(static_cast<std::byte*>(data), size));
      return size;
    });
  };
  const auto seeks = [](thandle_t client, toff_t offset, int whence) -> toff_t {
    TiffClient& own = self(client);
    return own.position_ = offset + (whence == SEEK_END ? own.end() : whence == SEEK_CUR ? own.position_ : 0);
  };
  tiff_ = TIFFClientOpenExt(
      "TIFF", mode, this, reads, writes, seeks, [](thandle_t) { return 0; },
      [](thandle_t client) -> toff_t { return self(client).end(); }, nullptr, nullptr, options.get());
  return tiff_ != nullptr;
}

tmsize_t TiffClient::transfer(const std::function<size_t()>& work) noexcept try {
  const size_t done = work();
  position_ += done;
  return static_cast<tmsize_t>(done);
} catch (...) {
  thrown_ = std::current_exception();
  return -1;
}

int TiffClient::note(bool isError, const char* module, const char* format, va_list arguments) noexcept {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  std::ranges::replace(text, '\n', ' ');
  if (isError) error_ = text.data();
  if (!loss_ && tellsOfLoss(module == nullptr ? "" : module, text.data())) loss_ = text.data();
  return 1;  // which keeps it from the process's own handlers
}

std::optional<std::string> TiffClient::faultOf(bool succeeded) const {
  if (thrown_) std::rethrow_exception(thrown_);
  if (loss_ || succeeded) return loss_;
  return error_.value_or("libtiff gives no cause");
}

TiffReader::TiffReader(const TiffFile& file, const TiffDirectory& directory, Use use) : file_(file) {
  // Zeiss stores two channels' bit counts apart from their tag, although they fit in it.
  const auto bits = directory.entries.find(TIFFTAG_BITSPERSAMPLE);
  if (bits != directory.entries.end() && bits->second.count == 2 && !file.isBig()) {
    const uint64_t place = bits->second.place;
    if (file.numberAt(place, 2) != file.numberAt(place + 2, 2))
      patches_.emplace(place, file.bytes().text(file.offsetAt(place), 4));
  }
  // libtiff would load these each time, and a slide's colour profile has megabytes. It is told of one byte.
  for (const uint16_t tag : {TIFFTAG_ICCPROFILE, TIFFTAG_IMAGEDESCRIPTION}) {
    const auto entry = directory.entries.find(tag);
    if (use == Use::Tags || entry == directory.entries.end()) continue;
    std::string count(file.isBig() ? 8 : 4, '\0');
    (file.byteOrder() == std::endian::big ? count.back() : count.front()) = 1;
    patches_.emplace(entry->second.place - count.size(), count);
  }
  // Only the header, no mapping, strips as they are stored, and their offsets on demand.
  require(open("rhmcO") && TIFFSetSubDirectory(get(), directory.offset) != 0);
}

void TiffReader::require(bool succeeded) {
  if (const std::optional<std::string> fault = faultOf(succeeded)) throw damagedFile(*fault);
}

size_t TiffReader::read(uint64_t offset, std::span<std::byte> target) {
  if (offset >= end()) return 0;
  target = target.first(std::min<uint64_t>(target.size(), end() - offset));
  file_.readOnThisThread(offset, target);
  for (const auto& [place, bytes] : patches_) {
    if (place >= offset && place + bytes.size() <= offset + target.size())
      std::ranges::copy(asBytes(bytes), &target[place - offset]);
  }
  return target.size();
}

void TiffFile::readOnThisThread(uint64_t offset, std::span<std::byte> target) const {
  constexpr size_t piece = 1 << 20;
  for (size_t at = 0; at < target.size(); at += piece)
    bytes_.read(offset + at, target.subspan(at, std::min(piece, target.size() - at)));
}

}  // namespace warpix
