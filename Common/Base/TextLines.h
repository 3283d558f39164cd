#pragma once

// Lines as people type and paste them.

#include <string>
#include <string_view>

namespace warpix {

constexpr bool isBlank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
constexpr bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool isAscii(std::string_view text);

std::string_view trimmed(std::string_view text);
// Ends in "..." if it is cut, which is never within a letter of UTF-8.
std::string shortened(std::string_view text, size_t longest);

// Removes the first line and its end from the text.
std::string_view takeLine(std::string_view& text);

// A trimmed line that starts with //, # or %, or the fence around code in a chat.
bool isRemark(std::string_view line);

// Turns the quotation marks, minus signs and blanks of word processors into those of ASCII. Quoted text
// stays, and so does a special blank that may separate thousands.
std::string withPlainMarks(std::string_view line);

}  // namespace warpix
