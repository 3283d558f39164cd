#include "Common/IO/ParameterFile.h"

#include <gmock/gmock.h>

#include <random>

#include "Common/Base/Error.h"
#include "Common/IO/TextFile.h"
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
  const std::vector<std::pair<std::string, std::string>> faults{
      {"B 2", "is no entry"},         {"(B 2", "does not end"}, {"(B 2) 3", "values after"},
      {"(B 2) 3 4)", "values after"}, {"(B)", "has no value"},  {"(B \"x)", "unpaired"},
      {"(B: 2)", "\":\" in its key"}, {"()", "has no key"},     {"(B 2) (C 3)", "several entries"},
      {"(A ...)", "key of line 1"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { tidied("(A 1)\r\n\r" + fault.first); },
                ThrowsMessage<Error>(AllOf(StartsWith("p.txt:3: " + fault.first), HasSubstr(fault.second))));
  }
}

TEST(ParameterFile, ReadsWhatPeopleTypeAndPaste) {
  for (const char* text : {"(A “x y”)\n(B −1 200)", "(A „x y“)\n(B\u00A0–1\u00A0 200)",
                           "(A \x93x y\x94)\n(B \2261 200) // caf\xE9", "(A \"x y”)\n\uFEFF(B -1\u200B 200)",
                           "```\n(A \"x y\");\n# note\n% note\n(B -1, 200) 2 levels (at least)\n```",
                           "(A \"x y\") # (a)\n(B -1 // first\n  200\n)"}) {
    EXPECT_EQ(tidied(text), "(A \"x y\")\n(B -1 200)\n") << text;
  }
  EXPECT_EQ(tidied("(A 'x' ‘y’ \"“Œ” – 日本\" a(1).txt)"), "(A \"x\" \"y\" \"“Œ” – 日本\" a(1).txt)\n");
}

TEST(ParameterFile, AmbiguousNumbersAreNamedByLine) {
  for (const char* number : {"0,5", "2,000", "1.234,5", "2\u00A0000", "2\u202F000"}) {
    const auto map = parseParameters(fmt::format("\n(A {})", number), "p.txt");
    EXPECT_THAT([&] { map.list<double>("A"); },
                ThrowsMessage<Error>(AllOf(StartsWith("p.txt:2: "), HasSubstr("point for decimals"))));
  }
}

TEST(ParameterFile, ReadsToml) {
  const std::string text =
      "# a (title)\nZ = \"x y\" # note\nA = [1, -2.5e-7,\n  0.1]\nB = true\nC = 'C:\\a \"b\"'\nD = “é”";
  const auto map = parseParameters(text, "p.toml");
  EXPECT_THAT(map.unreadKeys(), ElementsAre("Z", "A", "B", "C", "D"));
  EXPECT_THAT(map.list<double>("A"), ElementsAre(1, -2.5e-7, 0.1));
  EXPECT_TRUE(map.require<bool>("B"));
  EXPECT_EQ(map.require<std::string>("C"), "C:\\a \"b\"");
  EXPECT_EQ(map.require<std::string>("D"), "é");
  EXPECT_THAT([&] { map.find<int>("Z"); }, ThrowsMessage<Error>(StartsWith("p.toml:2: (Z \"x y\")")));
  for (const char* fault : {"B = 0,5", "B = word", "B = я", "[0ϡ", "B = [}", "[[)", "A = 2", "B = [[1]]",
                            "B = 2024-01-02", "[B]", "B.C = 1"}) {
    EXPECT_THAT([&] { parseParameters(fmt::format("A = 1\n{}", fault), "p.toml"); },
                ThrowsMessage<Error>(AllOf(StartsWith("p.toml:2: "), HasSubstr("In TOML"))))
        << fault;
  }
}

TEST(ParameterFile, AnyNamesReadBack) {
  const std::vector<std::string> pieces{" ", "\t", "(", ")", "//", "\\",     "#", "'",  ",",    "=",
                                        "a", "1",  "“", "”", "−",  "\u00A0", "é", "日", "\x93", "\xE9"};
  std::mt19937 random(7);
  for (int run = 0; run < 500; ++run) {
    std::vector<std::string> names(1 + random() % 3);
    for (std::string& name : names) {
      for (auto length = 1 + random() % 6; length > 0; --length) name += pieces[random() % pieces.size()];
    }
    ParameterMap map;
    map.set("Names", names);
    EXPECT_EQ(parseParameters(formatParameters(map), "p.txt").list<std::string>("Names"), names);
  }
}

TEST(ParameterFile, LinesMayBeLongButEntriesAreCounted) {
  std::string line = "(A", entries;
  for (int value = 0; value < 1'000'000; ++value) line += " -0.125";
  EXPECT_EQ(parseParameters(line + ")", "p.txt").count("A"), 1'000'000U);
  for (int entry = 0; entry <= 10000; ++entry) entries += fmt::format("(K{} 1)\n", entry);
  EXPECT_THAT([&] { tidied(entries); },
              ThrowsMessage<Error>(StartsWith("p.txt:10001: a file may have 10000 entries")));
}

TEST(ParameterFile, ReadsWhatEditorsSave) {
  const std::u16string_view wide = u"\uFEFF(A \"é\")\r\n(B 2)\r\n";
  std::string little;
  std::string big;
  for (const char16_t unit : wide) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  const std::u32string_view widest = U"\uFEFF(A \"é\")\n(B 2)\n";
  const testing::ScratchFolder folder;
  for (const std::string& bytes :
       {little, big, little.substr(2), big.substr(2),
        std::string(reinterpret_cast<const char*>(widest.data()), 4 * widest.size()),
        std::string("\xEF\xBB\xBF(A \"é\")\r(B 2)\r\x1A")}) {
    writeTextFile(folder / "p.par", bytes);
    const auto map = readParameterFile(folder / "p.par");
    EXPECT_EQ(map.text(), "(A \"é\")\n(B 2)\n");
    EXPECT_EQ(map.require<int>("B"), 2);
  }
}

TEST(ParameterFile, NamesInOtherEncodingsKeepTheirBytes) {
  const testing::ScratchFolder folder;
  writeTextFile(folder / "p.txt", "(A \"\x93\xFA\x96\x7B\" \x93Zo\xEB\x94) // \xE9\r\n");
  EXPECT_THAT(readParameterFile(folder / "p.txt").list<std::string>("A"),
              ElementsAre("\x93\xFA\x96\x7B", "Zo\xEB"));
}

TEST(ParameterFile, SaysWhyAFileIsUnfit) {
  const testing::ScratchFolder folder;
  writeTextFile(folder / "empty.txt", "// nothing");
  writeTextFile(folder / "rich.txt", R"({\rtf1\ansi (A 1)})");
  writeTextFile(folder / "image.nii", std::string_view("\x5C\x01\0\0", 4));
  writeTextFile(folder / "odd.txt", std::string_view("\xFF\xFE\0\xD8(\0"
                                                     "A\0)\0",
                                                     10));  // half a surrogate pair
  const std::vector<std::pair<std::string, std::string>> faults{{"empty.txt", "no entries"},
                                                                {"rich.txt", "plain UTF-8"},
                                                                {"/dev/zero", "not a text file"},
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
