#include "Common/Parameters/ParameterMap.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>

#include "Common/Base/Error.h"
#include "Common/Parameters/ParameterText.h"

namespace warpix {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StrEq;
using ::testing::ThrowsMessage;

ParameterMap parsed(std::string_view text) { return parseParameters(text, "p.txt"); }

TEST(ParameterMap, ConvertsValuesWhenAsked) {
  const auto map =
      parsed("(N 3 \"4\" 5.000 +6 \"true\" false)\n(X -1.5e-2 .5 -Infinity)\n(B TRUE \"false\")");
  EXPECT_THAT(map.list<int>("N"), ElementsAre(3, 4, 5, 6, 1, 0));
  EXPECT_THAT(map.list<double>("X"), ElementsAre(-0.015, 0.5, -INFINITY));
  EXPECT_THAT(map.list<bool>("B"), ElementsAre(true, false));
  EXPECT_EQ(map.find<std::string>("N", 2), "5.000");
  EXPECT_EQ(map.find<int>("N", 6), std::nullopt);
  EXPECT_EQ(map.get("n", 7), 7);
  EXPECT_THAT(map.list<int>("Absent"), IsEmpty());
}

TEST(ParameterMap, SaysWhichValueIsWrong) {
  const auto map = parsed("\n(N 3 3.5)\n(Big 3000000000)\n(B yes)\n(X 0,5)");
  EXPECT_THAT([&] { map.list<int>("N"); },
              ThrowsMessage<Error>(
                  StrEq("p.txt:2: (N 3 3.5) has \"3.5\" as value 2, which must be a whole number.")));
  EXPECT_THAT([&] { map.find<int>("Big"); }, ThrowsMessage<Error>(HasSubstr("to 2147483647")));
  EXPECT_EQ(map.require<int64_t>("Big"), 3000000000);
  EXPECT_THAT([&] { map.find<bool>("B"); }, ThrowsMessage<Error>(HasSubstr("\"true\" or \"false\"")));
  EXPECT_THAT([&] { map.find<double>("X"); }, ThrowsMessage<Error>(HasSubstr("point for decimals")));
}

TEST(ParameterMap, RejectsLongAndAbsentEntries) {
  const auto map = parsed("(P 1 2 3 4 5 6 7 8 9 10 11 12 13)\n(metric \"M\")");
  EXPECT_THAT([&] { map.reject("P", "is odd."); },
              ThrowsMessage<Error>(StrEq("p.txt:1: (P 1 2 3 4 5 6 ...) is odd.")));
  EXPECT_THAT([&] { map.reject("Q", "is needed."); }, ThrowsMessage<Error>(StrEq("p.txt: (Q) is needed.")));
  EXPECT_THAT([&] { map.require<std::string>("Metric"); }, ThrowsMessage<Error>(HasSubstr("\"metric\"")));
}

TEST(ParameterMap, LevelsPreferTheLabelAndFallBackToEntryZero) {
  const auto map = parsed("(Bins 8 16 32)\n(Metric1Bins 64 128)");
  EXPECT_EQ(map.perLevel("Metric1", "Bins", 1, 0), 128);
  EXPECT_EQ(map.perLevel("Metric1", "Bins", 2, 0), 64);
  EXPECT_THAT(map.unreadKeys(), IsEmpty());
  EXPECT_EQ(map.perLevel("Metric0", "Bins", 2, 0), 32);
  EXPECT_EQ(map.perLevel("", "Bins", 3, 0), 8);
  EXPECT_EQ(map.perLevel("Metric0", "Other", 0, 5), 5);
}

TEST(ParameterMap, RemembersWhatWasAskedFor) {
  const auto map = parsed("(C 1)\n(B 2)\n(A 3)");
  map.find<int>("B");
  map.has("Absent");
  ParameterMap copy;
  copy = map;
  copy.find<int>("A");
  EXPECT_THAT(map.unreadKeys(), ElementsAre("C", "A"));
  EXPECT_THAT(map.requestedKeys(), ElementsAre("Absent", "B"));
  EXPECT_THAT(copy.unreadKeys(), ElementsAre("C"));
}

TEST(ParameterMap, WritesNumbersBareAndKeepsTheOrder) {
  ParameterMap map;
  map.set("Transform", 1);
  map.set("Gone", 1);
  map.set("Numbers", std::vector{1e-5, -2.0, 0.1, 1e21});
  map.set("Size", std::vector<int64_t>{3, 4});
  map.set("Flags", std::vector{true, false});
  map.set("Names", std::vector<std::string>{"a b", "3"});
  map.set("None", std::vector<double>{});
  map.set("Transform", "EulerTransform");
  map.erase("Gone");
  EXPECT_EQ(formatParameters(map),
            "(Transform \"EulerTransform\")\n(Numbers 0.00001 -2 0.1 1000000000000000000000)\n(Size 3 4)\n"
            "(Flags \"true\" \"false\")\n(Names \"a b\" \"3\")\n(None \"\")\n");
}

TEST(ParameterMap, EveryDoubleReadsBackExactly) {
  std::mt19937_64 random(1);
  std::vector<double> values{5e-324, -1.7976931348623157e308, INFINITY};
  while (values.size() < 2000) {
    if (const auto value = std::bit_cast<double>(random()); std::isfinite(value)) values.push_back(value);
  }
  ParameterMap map;
  map.set("P", values);
  const std::string text = formatParameters(map);
  EXPECT_EQ(text.find('e'), std::string::npos);
  EXPECT_EQ(parsed(text).list<double>("P"), values);
}

TEST(ParameterMap, RefusesTextThatWouldBecomeSyntax) {
  ParameterMap map;
  EXPECT_THROW(map.set("Name", "a\")"), Error);
  EXPECT_THROW(map.set("Name", "a\nb"), Error);
  EXPECT_FALSE(map.has("Name"));
}

}  // namespace
}  // namespace warpix
