#pragma once

#include <gmock/gmock.h>

#include "Common/Base/Error.h"
#include "Common/Image/Space.h"
#include "Common/Parameters/ParameterText.h"

namespace warpix::testing {

inline ::testing::AssertionResult isNear(const Vector& got, const Vector& wanted, double tolerance = 1e-9) {
  if ((got - wanted).norm() <= tolerance) return ::testing::AssertionSuccess();
  const auto text = [](const Vector& v) { return fmt::format("({} {} {} {})", v[0], v[1], v[2], v[3]); };
  return ::testing::AssertionFailure() << text(got) << " is not " << text(wanted);
}

// The text of the Error that a call throws.
template <class Call>
std::string errorOf(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

// Entries may share a line, to keep tests short.
inline std::string oneEntryPerLine(std::string text) {
  for (size_t at = 0; (at = text.find(") (", at)) != std::string::npos;) text[at + 1] = '\n';
  return text + "\n";
}

inline ParameterMap keysOf(const std::string& text) {
  return parseParameters(oneEntryPerLine(text), "p.txt");
}

}  // namespace warpix::testing
