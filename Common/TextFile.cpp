#include "Common/TextFile.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <system_error>

#include "Common/Error.h"

namespace warpix {
namespace {

std::string fromUtf16(std::string bytes, const std::filesystem::path& path) {
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) throw Error("Cannot read {} as UTF-16 text. Save it as UTF-8.", path.string());
  text.resize(text.size() - room);
  return text;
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

// Reads to the end and asks for no size, because the file may be a pipe.
std::string readBytes(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string bytes;
  if (file) {
    std::array<char, 1 << 16> block;
    while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
      bytes.append(block.data(), size);
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error("Cannot read {}: {}. Check the file's name and permissions.", path.string(), cause);
  }
  return bytes;
}

std::string readTextFile(const std::filesystem::path& path) {
  std::string text = readBytes(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = fromUtf16(std::move(text), path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) {
    throw Error("{} is not a text file. Check that it is the file you meant, and save it as UTF-8 text.",
                path.string());
  }
  unifyLineEnds(text);
  return text;
}

}  // namespace warpix
