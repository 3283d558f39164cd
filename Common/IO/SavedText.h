#pragma once

// Text that is written again as its author saved it.

#include <filesystem>
#include <string>
#include <string_view>

namespace warpix {

struct TextEncoding {
  int unicodeForm = 0;  // RapidJSON's UTFType, where UTF-8 stands for any encoding of single bytes
  bool hasMark = false;
};

// As from readTextFile(), but with its own line ends.
struct SavedText {
  std::string text;
  TextEncoding encoding{};
};

// Throws Error.
SavedText readSavedText(const std::filesystem::path& path);
std::string bytesOf(std::string text, const TextEncoding& encoding);

// For formats that demand it. What is not UTF-8 is taken for Windows-1252.
std::string asUtf8(std::string text);

}  // namespace warpix
