#include "Common/IO/TextFile.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <system_error>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr double largestFile = 8e9;  // holds the largest B-spline
constexpr double copiesWhileParsing = 5;

// Null unless the text starts with the mark of a wide encoding, or with two ASCII letters in UTF-16.
const char* wideEncodingOf(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  const auto isLetterAt = [&](size_t at) {
    return bytes[at] >= '\t' && bytes[at] <= '~' && bytes[at ^ 1] == '\0';
  };
  if (bytes.size() < 4) return nullptr;
  if (isLetterAt(0) && isLetterAt(2)) return "UTF-16LE";
  return isLetterAt(1) && isLetterAt(3) ? "UTF-16BE" : nullptr;
}

std::string decoded(std::string bytes, const char* encoding, const fs::path& path) {
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) throw Error("Cannot read {} as {} text. Save it as UTF-8.", path.string(), encoding);
  text.resize(text.size() - room);
  return text;
}

void checkIsText(std::string_view text, const fs::path& path) {
  if (text.find('\0') == std::string::npos && !text.starts_with("{\\rtf")) return;
  throw Error("{} is not a text file. Check that it is the file you meant, and save it as plain UTF-8 text.",
              path.string());
}

void checkSize(uintmax_t size, const fs::path& path) {
  const auto bytes = static_cast<double>(size);
  if (bytes > largestFile) {
    throw Error("{} is larger than the limit of {} for such a file. Check that it is the file you meant.",
                path.string(), byteText(largestFile));
  }
  if (const auto shortage = memoryShortage(copiesWhileParsing * bytes)) {
    throw Error("{} is too large to read: that {}. Check that it is the file you meant.", path.string(),
                *shortage);
  }
}

// Reads to the end, because a pipe has no size. checkStart sees the first block.
template <class Check>
std::string readAll(const fs::path& path, Check checkStart) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t size = file ? std::fread(block.data(), 1, block.size(), file.get()) : 0) {
    if (bytes.empty()) checkStart(std::string_view(block.data(), size));
    if (bytes.size() + size > bytes.capacity()) {
      std::error_code isPipe;
      const uintmax_t fileSize = fs::file_size(path, isPipe);
      const uintmax_t room = isPipe || fileSize < bytes.size() + size ? 2 * (bytes.size() + size) : fileSize;
      checkSize(room, path);
      bytes.reserve(room);
    }
    bytes.append(block.data(), size);
  }
  if (!file || std::ferror(file.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error("Cannot read {}: {}. Check the file's name and permissions.", path.string(), cause);
  }
  return bytes;
}

void unifyLineEnds(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (size_t at = kept; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
}

}  // namespace

std::string readBytes(const fs::path& path) {
  return readAll(path, [](std::string_view /*start*/) {});
}

std::string readTextFile(const fs::path& path) {
  std::string text = readAll(path, [&](std::string_view start) {
    if (wideEncodingOf(start) == nullptr) checkIsText(start, path);
  });
  if (const char* encoding = wideEncodingOf(text)) text = decoded(std::move(text), encoding, path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.ends_with('\x1A')) text.pop_back();  // the end mark that Windows's "copy" appends
  checkIsText(text, path);
  unifyLineEnds(text);
  return text;
}

}  // namespace warpix
