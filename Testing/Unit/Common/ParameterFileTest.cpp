#include "Common/ParameterFile.h"

#include <gmock/gmock.h>

#include "Common/Error.h"
#include "Common/OutputFile.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

std::string tidied(std::string_view text) { return formatParameters(parseParameters(text, "p.txt")); }

TEST(ParameterFile, SplitsAtBlanksAndQuotationMarks) {
  EXPECT_EQ(tidied("// a \"title\n\n\t(A\t1  2 ) // it's (B 3)\n(C\"x y\"\"z\"4 \"\")"),
            "(A 1 2)\n(C \"x y\" \"z\" 4)\n");
}

TEST(ParameterFile, QuotedTextIsNeverSyntax) {
  const auto map = parseParameters(R"-((Path "//server/a (1)(2)//t.txt") // "comment)-", "p.txt");
  EXPECT_THAT(map.list<std::string>("Path"), ElementsAre("//server/a (1)(2)//t.txt"));
}

TEST(ParameterFile, ABlankAfterTheBracketLeavesAnUnknownKey) {
  const auto map = parseParameters("( A 1)\n(A 2)", "p.txt");
  EXPECT_EQ(map.require<int>("A"), 2);
  EXPECT_THAT(map.unreadKeys(), ElementsAre(" A"));
}

TEST(ParameterFile, NamesTheLineAndTheFault) {
  const std::vector<std::pair<std::string, std::string>> faults{{"B 2", "is no entry"},
                                                                {"(B 2", "does not end"},
                                                                {"(B 2) # note", "does not end"},
                                                                {"(B)", "has no value"},
                                                                {"(B \"x)", "unpaired"},
                                                                {"(B: 2)", "\":\" in its key"},
                                                                {"()", "has no key"},
                                                                {"(B 2) (C 3)", "several entries"},
                                                                {"(A 2)", "key of line 1"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { tidied("(A 1)\r\n\r" + fault.first); },
                ThrowsMessage<Error>(AllOf(StartsWith("p.txt:3: " + fault.first), HasSubstr(fault.second))));
  }
}

TEST(ParameterFile, ReadsWhatEditorsSave) {
  const std::u16string_view wide = u"\uFEFF(A \"é\")\r\n(B 2)\r\n";
  std::string little;
  std::string big;
  for (const char16_t unit : wide) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  const testing::ScratchFolder folder;
  for (const std::string& bytes : {little, big, std::string("\xEF\xBB\xBF(A \"é\")\r(B 2)\r")}) {
    writeTextFile(folder / "p.par", bytes);
    const auto map = readParameterFile(folder / "p.par");
    EXPECT_EQ(map.text(), "(A \"é\")\n(B 2)\n");
    EXPECT_EQ(map.require<int>("B"), 2);
  }
}

TEST(ParameterFile, SaysWhyAFileIsUnfit) {
  const testing::ScratchFolder folder;
  writeTextFile(folder / "p.toml", "A = 1");
  writeTextFile(folder / "image.nii", std::string_view("\x5C\x01\0\0", 4));
  writeTextFile(folder / "odd.txt", "\xFF\xFE(");
  const std::vector<std::pair<std::string, std::string>> faults{{"p.toml", "TOML"},
                                                                {"image.nii", "not a text file"},
                                                                {"odd.txt", "UTF-16"},
                                                                {"absent.txt", "No such file"},
                                                                {".", "directory"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { readParameterFile(folder / fault.first); },
                ThrowsMessage<Error>(AllOf(HasSubstr(fault.first), HasSubstr(fault.second))));
  }
}

}  // namespace
}  // namespace warpix
