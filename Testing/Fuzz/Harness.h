#pragma once

// A fuzzer defines seeds() and tryInput(), and runs in a folder of its own.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "Common/Base/Error.h"

namespace warpix::fuzz {

// Good files to start from.
std::vector<std::string> seeds();
void tryInput(std::string_view bytes);

std::filesystem::path saved(const std::filesystem::path& name, std::string_view bytes);
// A finding unless it holds.
void require(bool holds, std::string_view what);

// A reader may refuse its input with an Error. Any other exception is a finding.
template <class Read>
void mayRefuse(Read read) {
  try {
    read();
  } catch (const Error& refusal) {
    require(std::string_view(refusal.what()).size() < 20000, "A message is of a readable length");
  }
}

}  // namespace warpix::fuzz
