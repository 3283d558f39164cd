#include "OpenCL/ProgramSource.h"

#include <gtest/gtest.h>

namespace warpix::opencl {
namespace {

TEST(ProgramSource, ExpandsEachKnownIncludeOnceAndKeepsLineNumbers) {
  const std::map<std::string_view, std::string_view> library{
      {"A/BaseMath.h", "#pragma once\n#include <cmath>\n#include \"A/Host.h\"\nbase"},
      {"A/Top.cl", "first\n # include \"A/BaseMath.h\"  // why\ntop\n"}};
  const ProgramSource source{.files = {"A/Top.cl", "A/BaseMath.h"},
                             .defines = {{"SCALE", "(1 + 2)"}},
                             .text = "#include \"A/Top.cl\"\nlast"};
  EXPECT_EQ(assemble(source, library), R"(#define SCALE (1 + 2)
#line 1 "A/Top.cl"
first
#line 1 "A/BaseMath.h"

#include <cmath>
#include "A/Host.h"
base
#line 3 "A/Top.cl"
top
#line 1 "text"
#line 2 "text"
last
)");
}

TEST(ProgramSource, RefusesAnUnknownFile) {
  EXPECT_THROW(assemble({.files = {"Absent.cl"}}), std::invalid_argument);
}

}  // namespace
}  // namespace warpix::opencl
