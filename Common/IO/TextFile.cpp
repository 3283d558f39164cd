#include "Common/IO/TextFile.h"

#include <iconv.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/ostreamwrapper.h>

#include <array>
#include <fstream>
#include <sstream>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Base/TextLines.h"
#include "Common/IO/Files.h"
#include "Common/IO/SavedText.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr double largestFile = 8e9;  // holds the largest B-spline
constexpr double copiesWhileParsing = 5;

// RapidJSON's streams tell the forms of Unicode apart, and take all other text for UTF-8.
SavedText decoded(std::string bytes, const fs::path& path) {
  using namespace rapidjson;
  MemoryStream source(bytes.data(), bytes.size());
  AutoUTFInputStream<unsigned, MemoryStream> letters(source);
  const TextEncoding encoding{letters.GetType(), letters.HasBOM()};
  if (letters.GetType() == kUTF8) {
    bytes.erase(0, letters.HasBOM() ? 3 : 0);
    if (bytes.find('\0') == std::string::npos && !bytes.starts_with("{\\rtf"))
      return {std::move(bytes), encoding};
  } else {
    std::ostringstream text;
    OStreamWrapper sink(text);
    while (letters.Peek() != 0 && Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(letters, sink)) continue;
    if (source.Tell() == bytes.size()) return {std::move(text).str(), encoding};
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

SavedText readSavedText(const fs::path& path) {
  SavedText saved = decoded(readAll(path, true), path);
  if (saved.text.ends_with('\x1A')) saved.text.pop_back();  // the end mark that Windows's "copy" appends
  return saved;
}

std::string bytesOf(std::string text, const TextEncoding& encoding) {
  using namespace rapidjson;
  if (encoding.unicodeForm == kUTF8) return encoding.hasMark ? "\uFEFF" + text : std::move(text);
  MemoryStream source(text.data(), text.size());
  std::ostringstream bytes;
  OStreamWrapper sink(bytes);
  AutoUTFOutputStream<unsigned, OStreamWrapper> letters(sink, static_cast<UTFType>(encoding.unicodeForm),
                                                        encoding.hasMark);
  while (source.Tell() < text.size() && Transcoder<UTF8<>, AutoUTF<unsigned>>::Transcode(source, letters))
    continue;
  return std::move(bytes).str();
}

std::string asUtf8(std::string text) {
  if (isAscii(text)) return text;
  rapidjson::MemoryStream source(text.data(), text.size());
  bool isValid = true;
  for (unsigned code = 0; isValid && source.Tell() < text.size();)
    isValid = rapidjson::UTF8<>::Decode(source, &code);
  if (isValid) return text;
  std::string converted(3 * text.size(), '\0');
  char *from = text.data(), *to = converted.data();
  size_t left = text.size(), room = converted.size();
  iconv_t converter = iconv_open("UTF-8//IGNORE", "WINDOWS-1252");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw Error("Cannot convert Windows-1252 here. Save the file as UTF-8.");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  return converted.substr(0, converted.size() - room);
}

std::string readTextFile(const fs::path& path) {
  SavedText saved = readSavedText(path);
  if (saved.text.find('\r') == std::string::npos) return std::move(saved.text);
  std::string lines;
  for (std::string_view rest = saved.text; !rest.empty();) lines.append(takeLine(rest)) += '\n';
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
