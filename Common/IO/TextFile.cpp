#include "Common/IO/TextFile.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/ostreamwrapper.h>

#include <array>
#include <fstream>
#include <sstream>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Base/TextLines.h"
#include "Common/IO/Files.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr double largestFile = 8e9;  // holds the largest B-spline
constexpr double copiesWhileParsing = 5;

// RapidJSON's streams tell the forms of Unicode apart, and take all other text for UTF-8.
std::string decoded(std::string bytes, const fs::path& path) {
  using namespace rapidjson;
  MemoryStream source(bytes.data(), bytes.size());
  AutoUTFInputStream<unsigned, MemoryStream> letters(source);
  if (letters.GetType() == kUTF8) {
    bytes.erase(0, letters.HasBOM() ? 3 : 0);
    if (bytes.find('\0') == std::string::npos && !bytes.starts_with("{\\rtf")) return bytes;
  } else {
    std::ostringstream text;
    OStreamWrapper sink(text);
    while (letters.Peek() != 0 && Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(letters, sink)) continue;
    if (source.Tell() == bytes.size()) return std::move(text).str();
  }
  throw Error(
      "{} is not a text file, or is damaged UTF-16. Check that it is the file you meant, and save it as "
      "plain UTF-8 text.",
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

// Reads to the end, because a pipe has no size. What is no text is refused at its first block.
std::string readAll(const fs::path& path, bool isText) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t size = file.read(block.data(), block.size()).gcount()) {
    if (isText && bytes.empty()) decoded({block.data(), size}, path);
    if (bytes.size() + size > bytes.capacity()) {
      std::error_code isPipe;
      const uintmax_t fileSize = fs::file_size(path, isPipe);
      const uintmax_t room = isPipe || fileSize < bytes.size() + size ? 2 * (bytes.size() + size) : fileSize;
      checkSize(room, path);
      bytes.reserve(room);
    }
    bytes.append(block.data(), size);
  }
  if (file.eof()) return bytes;
  const std::string cause = std::generic_category().message(errno);
  throw Error("Cannot read {}: {}. Check the file's name and permissions.", path.string(), cause);
}

}  // namespace

std::string readBytes(const fs::path& path) { return readAll(path, false); }

std::string readTextFile(const fs::path& path) {
  std::string text = decoded(readAll(path, true), path);
  if (text.ends_with('\x1A')) text.pop_back();  // the end mark that Windows's "copy" appends
  if (text.find('\r') == std::string::npos) return text;
  std::string lines;
  for (std::string_view rest = text; !rest.empty();) lines.append(takeLine(rest)) += '\n';
  return lines;
}

void writeTextFile(const fs::path& path, std::string_view text) {
  naming("write", path, [&] {
    const Draft draft(path, "");
    writeFile(draft.file(""), {asBytes(text)});
    draft.publish("", path);
  });
}

}  // namespace warpix
